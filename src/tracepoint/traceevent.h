/* Turns what libtraceevent makes of a format into a struct trace_format. */
#pragma once

#include "tracepoint/format.h"

/** A format with all that it points to. The largest of the kernel's needs a tenth of the room. */
struct parsed_format {
    struct trace_format format;
    volatile bool has_fields;
    size_t used;
    uint64_t room[32 << 10];
};

/** Only for a child process: it frees nothing, and may end it. Fills in the zeroed result, which is
 *  sound at any moment after `has_fields` is set. */
void traceevent_parse(const struct tracing_data *data, const struct format_file *file,
                      struct parsed_format *out);
