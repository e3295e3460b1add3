/* A function's loops, and which of its blocks must have run before another. */
#pragma once

#include "arch/flow_graph.h"

/** Both arrays go by block, and hold a block or NOT_FOUND. */
struct loops {
    uint32_t *dominator; /* the last block that every path to it goes through */
    uint32_t *header;    /* of the innermost loop that it is in */
};

struct loops loops_find(const struct flow_graph *graph);
void loops_clear(struct loops *loops);
/** Whether every path to `block` goes through `earlier`, or they are the same. */
bool loops_dominates(const struct loops *loops, uint32_t earlier, uint32_t block);
