/* Values that are addresses in a function's own frame, and the stores that fill its slots. Unlike
 * the dataflow this takes in the slots that escape, so it does not see a store through a pointer
 * that was kept somewhere. Offsets are those of frame_layout.h. */
#pragma once

#include "flow/stored_words.h"

#define MAX_REACHING_STORES 4

/** The offset that a value is the address of, or NO_OFFSET. */
int32_t frame_offset_of_value(const struct dataflow *flow, uint32_t value);

struct slot_query {
    int32_t offset;  /* of a word */
    int32_t object;  /* a call that is passed an address from here up to the word may write it */
    uint32_t before; /* an instruction */
    uint32_t known_call; /* one that is known not to write it, or NOT_FOUND */
};

struct reaching_stores {
    struct stored_word all[MAX_REACHING_STORES];
    unsigned count;
    bool reaches_entry; /* on some path the function has not written the word */
};

/** The stores whose word the slot may hold. False if something else may have written it, or if they
 *  are too many. */
bool reaching_stores_find(const struct dataflow *flow, struct slot_query query,
                          struct reaching_stores *out);
