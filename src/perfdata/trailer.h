/* The entries of a recording's trailer: what the recorder knows only once the recording has ended.
 * doc/format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

/* A damaged entry overruns the cursor, and is not used at all. The estimates get their levels once
 * theirs and the ladder's are there. */
void trailer_decode_estimates(struct recording *recording, struct cursor *in);
void trailer_decode_ladder(struct recording *recording, struct cursor *in);
void trailer_decode_watched_writes(struct recording *recording, struct cursor *in);
void trailer_decode_notes(struct recording *recording, struct cursor *in);
void trailer_decode_jit_maps(struct recording *recording, struct cursor *in);
void trailer_decode_running(struct recording *recording, struct cursor *in);
void trailer_decode_sightings(struct recording *recording, struct cursor *in);

/* False if the recording has nothing for the entry. */
bool trailer_encode_ladder(const struct recording *recording, struct buffer *out);
bool trailer_encode_estimates(const struct recording *recording, struct buffer *out);
bool trailer_encode_watched_writes(const struct recording *recording, struct buffer *out);
bool trailer_encode_notes(const struct recording *recording, struct buffer *out);
bool trailer_encode_jit_maps(const struct recording *recording, struct buffer *out);
bool trailer_encode_running(const struct recording *recording, struct buffer *out);
bool trailer_encode_sightings(const struct recording *recording, struct buffer *out);

/** The write as a complete sample with no period, which borrows from it. False if it is malformed.
 */
bool watched_write_to_sample(const struct recording *recording, const struct watched_write *write,
                             struct sample *out);
