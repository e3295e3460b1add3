/* Finds what a pool's code does, whatever it is called: it keeps a free pointer in memory, hands
 * out the place that this stands at, and advances it. The free pointer may also be a count of the
 * bytes in use, or the head of a free list. */
#pragma once

#include "flow/dataflow.h"

struct carving {
    const struct dataflow *flow;
    uint32_t *slot_sources;
    /* Whether a count of slots will do for a free pointer, though a vector has one too. */
    bool takes_slot_counts;
};

/** Borrows the dataflow. */
struct carving carving_make(const struct dataflow *flow);
void carving_clear(struct carving *carving);

/** Whether an instruction stores a word outside the frame that was worked out from the word's old
 *  value: by adding to it, or by loading what it points to. */
bool carving_advances_at(const struct carving *carving, uint32_t instruction);
/** Whether it does so, and the function may return a value that comes from that word. */
bool carving_hands_out_at(const struct carving *carving, uint32_t instruction);
/** Whether the function stores a place beyond the one that it returns, by as many bytes as it was
 *  asked for. So does one that gives away the start of a new chunk. */
bool carving_keeps_the_rest(const struct carving *carving);

/** Whether a value is a large constant or has one in it, or is a setting that is loaded. */
bool carving_may_be_chunk_size(const struct carving *carving, uint32_t value);
/** If a value is some of the function's arguments but for rounding and a header, a bit for each of
 *  them; else 0. */
unsigned carving_arguments_in(const struct carving *carving, uint32_t value);
