/* The callers of one row of a table. */
#pragma once

#include "analyze/caller_tree.h"
#include "present/stack_output.h"

/** A tree under the row, without its smallest branches. Shares are of `event_cost`. */
void callers_write_text(struct output *out, struct caller_tree *tree, uint32_t row,
                        uint64_t row_cost, uint64_t event_cost);

/** Zero is ready for use. */
struct callers_json {
    struct stack_json *stacks;
    struct buffer text;
};

void callers_json_clear(struct callers_json *json);
/** An array of the row's distinct stacks, for a FORMAT_JSON cell. Valid until the next call. */
const char *callers_json_text(struct callers_json *json, struct caller_tree *tree, uint32_t row,
                              uint64_t event_cost);
