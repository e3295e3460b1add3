/* The entries of a recording's trailer: what the recorder knows only once the recording has ended.
 * doc/format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

/* A damaged entry overruns the cursor, and is not used at all. The estimates get their levels once
 * both entries are there. */
void trailer_decode_estimates(struct recording *recording, struct cursor *in);
void trailer_decode_ladder(struct recording *recording, struct cursor *in);

/* False if the recording has nothing for the entry. */
bool trailer_encode_ladder(const struct recording *recording, struct buffer *out);
bool trailer_encode_estimates(const struct recording *recording, struct buffer *out);
