/* The tree of callers that the stacks of one row form, worked out a branch at a time. */
#pragma once

#include "analyze/caller_tree.h"

#define NO_FRAME UINT32_MAX

/** Stacks that agree from their innermost frame out to this one. */
struct branch {
    uint32_t frame;           /* NO_FRAME where they have ended; the innermost has no line */
    enum stack_status ending; /* where they have ended, their status; else STACK_ABSENT */
    uint64_t cost;
    uint64_t callers_id; /* stands for their callers, if they have some and agree on all; else 0 */

    /* Private. */
    size_t first, count;
};

/** Costliest first. */
struct branches {
    VEC(struct branch) all;
};

void branches_clear(struct branches *branches);

/** A way up the stacks of one row. With `tree` set and the rest zero, it is ready. */
struct climb {
    const struct caller_tree *tree;
    VEC(struct climber) climbers;
};

void climb_clear(struct climb *climb);
/** Starts on a row, which ends the use of all earlier branches. */
struct branches climb_start(struct climb *climb, uint32_t row);
/** If the branch's stacks agree on their next frame, moves it there and returns true. Otherwise
 *  gives the branches into which they part, if any, and the branch is used up. */
bool climb_step(struct climb *climb, struct branch *branch, struct branches *callers);
