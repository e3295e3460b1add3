/* The tree of callers that `report -g` prints under a row. It is never built whole: a walk expands
 * one node at a time, by splitting the row's stacks on their next frame. */
#pragma once

#include "analyze/row_stacks.h"

#define NO_FRAME UINT32_MAX

/** What -g asks for. */
struct caller_options {
    bool is_shown;
    bool starts_outermost; /* perf's order `caller`: each line calls the next */
    bool merges_lines;
    bool has_threshold;
    double threshold; /* the percentage of the event that a branch needs */
};

/** Stacks that agree from the frame where the walk started up to this one. */
struct caller_node {
    uint32_t frame;           /* NO_FRAME where they have ended; the innermost has no line */
    enum stack_status ending; /* where they have ended, their status; else STACK_ABSENT */
    /* Of the first nodes of a walk from the outermost frame, their status; else STACK_ABSENT. */
    enum stack_status beginning;
    uint64_t cost;
    uint64_t callers_id; /* stands for their callers, if they have some and agree on all; else 0 */

    /* Private. */
    size_t first, count;
};

/** Costliest first. */
struct caller_nodes {
    VEC(struct caller_node) all;
};

void caller_nodes_clear(struct caller_nodes *nodes);

/** A walk from the innermost frame outward, or the other way, where "callers" are callees. With the
 *  first two members set and the rest zero, it is ready. */
struct caller_walk {
    const struct row_stacks *stacks;
    struct caller_options options;
    VEC(struct stack_cursor) cursors;
};

void caller_walk_clear(struct caller_walk *walk);
/** Starts on a row, which ends the use of all earlier nodes. */
struct caller_nodes caller_walk_start(struct caller_walk *walk, uint32_t row);
/** If the node's stacks agree on their next frame, moves it there and returns true. Otherwise
 *  gives the nodes into which they part, if any, and the node is used up. */
bool caller_walk_step(struct caller_walk *walk, struct caller_node *node,
                      struct caller_nodes *callers);
