#include "preload/real.h"

#include "preload/symbols.h"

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
