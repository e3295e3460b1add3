/* The distinct call stacks of each row of a table, with their costs. Each stack is resolved once,
 * and memory grows with distinct stacks, not samples. */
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

/** Borrowed from the set. */
struct stack_totals {
    const struct stack_total *all;
    size_t count;
};

/** A stack whose frames are numbers, innermost first. Equal frames have equal numbers. */
struct numbered_stack {
    const uint32_t *frames; /* borrowed from the set */
    uint32_t count;
    uint32_t function; /* the first frame without its line */
    enum stack_status status;
};

struct row_stacks;

struct row_stacks *row_stacks_new(void);
void row_stacks_free(struct row_stacks *set);
DEFINE_OWNED(row_stacks)

/** Frames then have no source lines, so all calls by one function are alike. Call it first. */
void row_stacks_merge_lines(struct row_stacks *set);
/** Leaves out a sample with no stack. */
void row_stacks_add(struct row_stacks *set, uint32_t row, struct resolved_sample *resolved);
/** Takes such a sample too: its stack is its own function alone, with STACK_ABSENT. */
void row_stacks_add_any(struct row_stacks *set, uint32_t row, struct resolved_sample *resolved);
/** Call it after the last sample, and before the functions below. */
void row_stacks_finish(struct row_stacks *set);
bool row_stacks_is_empty(const struct row_stacks *set);

/** Costliest first. */
struct stack_totals row_stacks_totals(const struct row_stacks *set, uint32_t row);
struct numbered_stack row_stacks_numbered(const struct row_stacks *set,
                                          const struct stack_total *total);
/** Frames are numbered from 0 up to this. */
size_t row_stacks_frame_count(const struct row_stacks *set);
const struct named_frame *row_stacks_frame(const struct row_stacks *set, uint32_t number);

/** Valid until the next call. */
struct named_stack row_stacks_stack(struct row_stacks *set, const struct stack_total *total);
/** Likewise, for formats that have only frames: a gap, and the end of a stack that is truncated or
 *  unreliable, are frames with a label alone. */
struct named_stack row_stacks_outline(struct row_stacks *set, const struct stack_total *total);
