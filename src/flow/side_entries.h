/* Where other code jumps into the middle of a function. A function's cold part does, and so does
 * assembly code that shares a tail.
 *
 * Decoding a whole binary would take too long, so its bytes are searched for what looks like such
 * a jump. A false find makes recovery less sure, never wrong. */
#pragma once

#include "arch/arch.h"
#include "binary/binary.h"

/** The targets of all of a binary's far jumps from one function to another, in order. */
struct far_jumps {
    VEC(uint64_t) targets;
};

struct far_jumps far_jumps_find(const struct arch *arch, struct binary *binary);
void far_jumps_clear(struct far_jumps *jumps);

struct side_entries {
    VEC(uint64_t) addresses; /* not all of them start an instruction */
};

struct side_entries side_entries_find(const struct arch *arch, struct binary *binary,
                                      struct range function, const struct far_jumps *far_jumps);
void side_entries_clear(struct side_entries *entries);
