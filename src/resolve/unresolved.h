/* The reasons why a sample may get no variable or type: the values of the `unresolved` field.
 * Scripts depend on them. */
#pragma once

enum unresolved {
    RESOLVED,
    UNRESOLVED_BINARY_MISSING,
    UNRESOLVED_CODE_UNAVAILABLE,
    UNRESOLVED_ADDRESS_LOST,
    UNRESOLVED_NO_SYMBOLS,
    UNRESOLVED_NO_DEBUG_INFO,
    UNRESOLVED_UNTRACKED_HEAP,
    UNRESOLVED_NO_VARIABLE,
    UNRESOLVED_NO_TYPE,
    UNRESOLVED_FOLDED_CODE,
    UNRESOLVED_INSIDE_POOL,
    UNRESOLVED_COUNT,
};

/** NULL for RESOLVED. */
const char *unresolved_name(enum unresolved reason);
