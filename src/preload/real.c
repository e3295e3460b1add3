#include "preload/real.h"

#include "preload/symbols.h"

#include <string.h>

struct real_functions real;

/* The first call comes before any second thread or dlopen, since those allocate. */
__attribute__((noinline)) void real_find(void)
{
    if (real.is_found)
        return;
#define FIND_REAL(name) real.name = symbol_after_shim(#name);
    REAL_FUNCTIONS(FIND_REAL)
    symbols_hide_unmatched();
    real.is_found = true;
}

/* The compiler's own calls come here, as glibc's memcpy has a version that the oldest lack. */
__attribute__((used)) void *__wrap_memcpy(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}
