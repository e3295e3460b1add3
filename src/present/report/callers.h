/* Prints the call stacks of one row of a report: as a tree in text, or as an array in JSON. */
#pragma once

#include "analyze/report/caller_tree.h"
#include "present/stack_output.h"

/** With `walk` ready and the rest zero, it is ready. */
struct callers_text {
    struct caller_walk walk;
    size_t indent;              /* of the table that the trees stand in */
    struct shown_frame *frames; /* by number */
    struct buffer frame_texts;
};

void callers_text_clear(struct callers_text *text);
/** A tree under the row, without its smallest nodes. Shares are of `event_cost`. Ask once for
 *  each row. */
void callers_text_write(struct callers_text *text, struct output *out, uint32_t row,
                        uint64_t row_cost, uint64_t event_cost);

/** It starts zero-initialised. */
struct callers_json {
    struct stack_json *stacks;
    struct buffer text;
};

void callers_json_clear(struct callers_json *json);
/** An array of the row's distinct stacks, for a FORMAT_JSON cell. Valid until the next call. */
const char *callers_json_text(struct callers_json *json, struct row_stacks *stacks, uint32_t row,
                              uint64_t event_cost);
