/* The distinct call stacks of each row of a table, and the tree of callers that they form. Each
 * stack is named once, and memory grows with distinct stacks, not samples. */
#pragma once

#include "analyze/overview.h"
#include "resolve/naming.h"

/** The samples of one row that have one stack. */
struct stack_total {
    struct stack_total_key {
        uint32_t row;
        enum stack_status status;
        uint64_t innermost; /* private */
    } key;
    struct amount amount;
};

/** Borrowed from the tree. */
struct stack_totals {
    const struct stack_total *all;
    size_t count;
};

struct caller_tree;

struct caller_tree *caller_tree_new(void);
void caller_tree_free(struct caller_tree *tree);
DEFINE_OWNED(caller_tree)

/** Leaves out a sample with no stack. */
void caller_tree_add(struct caller_tree *tree, uint32_t row, struct naming *naming);
/** Takes such a sample too: its stack is its own function alone, with STACK_ABSENT. */
void caller_tree_add_any(struct caller_tree *tree, uint32_t row, struct naming *naming);
/** Call it after the last sample, and before the functions below. */
void caller_tree_finish(struct caller_tree *tree);
bool caller_tree_is_empty(const struct caller_tree *tree);

/** Costliest first. */
struct stack_totals caller_tree_totals(const struct caller_tree *tree, uint32_t row);
/** Valid until the next call. */
struct named_stack caller_tree_stack(struct caller_tree *tree, const struct stack_total *total);
/** Likewise, for formats that have only frames: a gap, and the end of a stack that is truncated or
 *  unreliable, are frames with a label alone. */
struct named_stack caller_tree_outline(struct caller_tree *tree, const struct stack_total *total);

/** Stacks that agree from their innermost frame out to this one. */
struct branch {
    struct named_frame frame; /* zero where they have ended; the innermost has no line */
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
/** Starts on a row, which ends the use of all earlier branches. */
struct branches caller_tree_innermost(struct caller_tree *tree, uint32_t row);
/** Can be asked once of each branch. */
struct branches caller_tree_callers_of(struct caller_tree *tree, const struct branch *callee);
