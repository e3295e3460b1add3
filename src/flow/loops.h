/* A function's dominator tree and its natural loops. A loop is known by its header's number. */
#pragma once

#include "flow/dataflow.h"

/** The arrays go by block, and hold a block or NOT_FOUND. */
struct loops {
    uint32_t *dominator; /* the last block that every path to it goes through */
    uint32_t *header;    /* of the innermost loop that it is in */
    uint32_t *parent;    /* for a header: that of the next loop outward */
};

struct loops loops_find(const struct flow_graph *graph);
void loops_clear(struct loops *loops);
/** Whether every path to `block` goes through `earlier`, or they are the same. */
bool loops_dominates(const struct loops *loops, uint32_t earlier, uint32_t block);
/** Whether the block is in the loop, or in one inside it. */
bool loops_contains(const struct loops *loops, uint32_t header, uint32_t block);
/** Whether a value moves by even steps as the loop goes round, as a pointer that scans an array
 *  does. One that comes from a table, a hash or a call does not. */
bool loops_steps_evenly(const struct loops *loops, const struct dataflow *flow, uint32_t header,
                        uint32_t value);
