/* A tracepoint's fields as a JSON object. */
#pragma once

#include "tracepoint/values.h"

void trace_json_append(struct trace_record record, struct buffer *out);
