/* A library in the language that C89 and C++ share, whose pool has one block. */
#include <memprof/pool.h>

static char bytes[1 << 16];

char *strict_take(const volatile char *old);

char *strict_take(const volatile char *old)
{
    if (old)
        MEMPROF_FREE(old);
    else
        MEMPROF_ALLOC(bytes, sizeof bytes); /* site: strict */
    return bytes;
}
