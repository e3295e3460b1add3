/* The control-flow graph of one function, decoded linearly from its start.
 *
 * It may have edges and entries that the program never takes, which only makes what is derived from
 * it less precise. Besides its start, a function has side entries, where other code jumps into it:
 * its cold part does, and so does assembly code that shares a tail. Decoding a whole binary would
 * take too long, so those are found by searching its bytes for what looks like a jump. */
#pragma once

#include "binary/binary.h"

#define NOT_FOUND UINT32_MAX

struct block {
    uint32_t first, end; /* instruction indices; equal in the block that stands for all tables */
    uint32_t first_edge, edge_count;
    bool is_entry; /* control also arrives from outside, or from somewhere unknown */
};

struct edge {
    uint32_t from, to; /* blocks */
    bool is_taken;     /* by a jump, not by running on */
};

struct flow_graph {
    const struct arch *arch;
    struct binary *binary;
    VEC(struct instruction) instructions;
    VEC(struct block) blocks;
    VEC(struct edge) edges; /* sorted by `to` */
    uint32_t *block_of;     /* by instruction */
};

/** The targets of all of a binary's far jumps from one function to another, in order. */
struct far_jumps {
    VEC(uint64_t) targets;
};

/* The binary's architecture must be a known one. */
struct far_jumps far_jumps_find(struct binary *binary);
void far_jumps_clear(struct far_jumps *jumps);
/** Whether other code has a direct jump to the function's start. */
bool function_is_jumped_to(struct binary *binary, struct range function,
                           const struct far_jumps *far_jumps);

void flow_graph_build(struct flow_graph *graph, struct binary *binary, struct range function,
                      const struct far_jumps *far_jumps);
void flow_graph_clear(struct flow_graph *graph);

/** The index of the last instruction that starts at or before the address, or NOT_FOUND. */
uint32_t flow_graph_holding(const struct flow_graph *graph, uint64_t address);
/** The index of the instruction that starts at the address, or NOT_FOUND. */
uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address);

/** Whether every path to the edge has been through its destination, so that it closes a loop. */
bool flow_graph_is_back_edge(const struct flow_graph *graph, const struct edge *edge);

/** The edges that lead to the block, block->edge_count of them. */
static inline const struct edge *block_edges(const struct flow_graph *graph,
                                             const struct block *block)
{
    return block->edge_count ? graph->edges.items + block->first_edge : NULL;
}
