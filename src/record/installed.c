#include "record/installed.h"

#include <libgen.h>

struct error *installed_file_find(const char *name, char **out)
{
    static const char *const places[] = {".", "../lib/memprof"};
    OWNED_MEMORY char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_errno("cannot find memprof's own file");
    const char *directory = dirname(program);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        OWNED_MEMORY char *path = string_format("%s/%s/%s", directory, places[i], name);
        *out = realpath(path, NULL);
        if (*out)
            return NULL;
    }
    return error_new("%s is neither in %s nor in %s/%s", name, directory, directory, places[1]);
}
