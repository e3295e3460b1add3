/* Reads from .eh_frame how to get from a frame of the host to its caller's. It keeps no state,
 * calls nothing, and reads only the bytes that it is given. */
#pragma once

#include "base/cursor.h"

enum __attribute__((packed)) frame_base {
    FRAME_UNKNOWN,
    FRAME_UNCHANGED,
    FRAME_CFA,
    FRAME_SP,
    FRAME_FP,
};

/* Packed, so that the walker keeps two rules in a cache line. */
struct __attribute__((packed)) frame_place {
    int32_t offset;
    enum frame_base base;
};

struct frame_rule {
    struct frame_place cfa;
    struct frame_place return_address, fp; /* where they are saved, or FRAME_UNCHANGED */
    bool cfa_is_saved;                     /* `cfa` is where it is saved, not its value */
    bool is_signal_frame;
};

/** The rule at `pc`, an address as `image.bytes` is one. `image` holds .eh_frame and, at
 *  `header_offset`, .eh_frame_hdr. False for the outermost frame, and where the rule is missing,
 *  malformed or needs other registers than sp and fp. */
bool eh_frame_rule(struct span image, size_t header_offset, uint64_t pc, struct frame_rule *rule);
