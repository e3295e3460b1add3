/* perf's records that carry the parts of a header: attrs, features, event names and build ids. A
 * piped recording has these in place of a header. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

struct header_records {
    struct buffer event_descriptions; /* they may come before the attrs that they name */
    struct buffer split;              /* the pieces so far of a long record of simpleperf's */
};

void header_records_clear(struct header_records *seen);
/** Takes a record of one of perf's or simpleperf's own types into the recording; false if it is
 * malformed. */
bool header_records_take(struct header_records *seen, struct recording *recording,
                         struct span record);
