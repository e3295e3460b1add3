/* Named frames as text and as JSON. */
#pragma once

#include "present/output.h"
#include "resolve/stack.h"

/** One frame, printable: "norm (inlined)  vec.h:12  (app)". A function's name is shortened to
 *  `widest_name` columns. */
void frame_append_text(struct buffer *out, const struct named_frame *frame, size_t widest_name);

/** A line for each frame, after `indent` spaces; then one for a status other than complete. */
void stack_write_text(struct output *out, struct named_stack stack, size_t indent);

/** The functions alone, not escaped: "norm (inlined) <- step <- (truncated)". */
void stack_append_line(struct buffer *out, struct named_stack stack);

/** Keeps the JSON of each distinct frame. */
struct stack_json;

struct stack_json *stack_json_new(void);
void stack_json_free(struct stack_json *json);
DEFINE_OWNED(stack_json)
/** Appends an array of frames, for a FORMAT_JSON cell. */
void stack_json_append(struct stack_json *json, struct named_stack stack, struct buffer *out);
