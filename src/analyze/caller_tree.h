/* The distinct call stacks of each row of a table. Each stack is named once, and memory grows with
 * distinct stacks, not samples. */
#pragma once

#include "analyze/overview.h"
#include "resolve/resolved_sample.h"

/** The samples of one row that have one stack. */
struct stack_total {
    struct stack_total_key {
        uint32_t row;
        uint32_t stack; /* private */
    } key;
    struct amount amount;
};

/** Borrowed from the tree. */
struct stack_totals {
    const struct stack_total *all;
    size_t count;
};

/** A stack whose frames are numbers, innermost first. Equal frames have equal numbers. */
struct numbered_stack {
    const uint32_t *frames; /* borrowed from the tree */
    uint32_t count;
    uint32_t function; /* the first frame without its line */
    enum stack_status status;
};

struct caller_tree;

struct caller_tree *caller_tree_new(void);
void caller_tree_free(struct caller_tree *tree);
DEFINE_OWNED(caller_tree)

/** Leaves out a sample with no stack. */
void caller_tree_add(struct caller_tree *tree, uint32_t row, struct resolved_sample *resolved);
/** Takes such a sample too: its stack is its own function alone, with STACK_ABSENT. */
void caller_tree_add_any(struct caller_tree *tree, uint32_t row, struct resolved_sample *resolved);
/** Call it after the last sample, and before the functions below. */
void caller_tree_finish(struct caller_tree *tree);
bool caller_tree_is_empty(const struct caller_tree *tree);

/** Costliest first. */
struct stack_totals caller_tree_totals(const struct caller_tree *tree, uint32_t row);
struct numbered_stack caller_tree_numbered(const struct caller_tree *tree,
                                           const struct stack_total *total);
/** Frames are numbered from 0 up to this. */
size_t caller_tree_frame_count(const struct caller_tree *tree);
const struct named_frame *caller_tree_frame(const struct caller_tree *tree, uint32_t number);

/** Valid until the next call. */
struct named_stack caller_tree_stack(struct caller_tree *tree, const struct stack_total *total);
/** Likewise, for formats that have only frames: a gap, and the end of a stack that is truncated or
 *  unreliable, are frames with a label alone. */
struct named_stack caller_tree_outline(struct caller_tree *tree, const struct stack_total *total);
