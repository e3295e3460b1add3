/* The records in which perf describes a recording as it goes: all that a pipe has for a header. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

struct announcements {
    struct buffer event_descriptions; /* they may come before the attrs that they name */
    uint32_t trace_type;
    bool has_trace;
};

void announcements_clear(struct announcements *seen);
/** Takes a record of one of perf's own types into the recording; false if it is malformed. */
bool announcements_take(struct announcements *seen, struct recording *recording,
                        struct span record);
/** If the file holds a hardware trace, says so, and how to turn it into samples. */
void announcements_warn_of_trace(const struct announcements *seen, const char *path);
