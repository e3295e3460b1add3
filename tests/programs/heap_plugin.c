/* A library that can be unloaded. With SECOND, it has the same code from another line. */
#include "heap_touch.h"

char *plugin_run(void)
{
#ifdef SECOND
    char *block = malloc(LARGE); /* site: plugin_2 */
    touch_middle("plugin_2", block);
#else
    char *block = malloc(LARGE); /* site: plugin_1 */
    touch_middle("plugin_1", block);
#endif
    return block;
}
