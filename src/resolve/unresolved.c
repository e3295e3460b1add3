#include "resolve/unresolved.h"

const char *unresolved_name(enum unresolved reason)
{
    static const char *const names[UNRESOLVED_COUNT] = {
        [UNRESOLVED_BINARY_MISSING] = "binary_missing",
        [UNRESOLVED_CODE_UNAVAILABLE] = "code_unavailable",
        [UNRESOLVED_ADDRESS_LOST] = "address_lost",
        [UNRESOLVED_NO_SYMBOLS] = "no_symbols",
        [UNRESOLVED_NO_DEBUG_INFO] = "no_debug_info",
        [UNRESOLVED_UNTRACKED_HEAP] = "untracked_heap",
        [UNRESOLVED_NO_VARIABLE] = "no_variable",
        [UNRESOLVED_NO_TYPE] = "no_type",
        [UNRESOLVED_FOLDED_CODE] = "folded_code",
        [UNRESOLVED_INSIDE_POOL] = "inside_pool",
    };
    return names[reason];
}
