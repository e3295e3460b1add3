/* The records of one file, in the order they were written, with compressed ones unpacked.
 * For a long recording of memprof's, a second thread does that. */
#pragma once

#include "perfdata/header.h"

struct stream;

/** Takes over the input, which stands at the first record. */
struct stream *stream_new(struct input *input, struct data_extent extent, bool swapped);
void stream_free(struct stream *stream);
DEFINE_OWNED(stream)

/** Before the first record: passes on only one in so many samples. */
void stream_thin_out(struct stream *stream, uint64_t sample_step);

/** The next whole record, valid until the next call; an empty span at the end, after which it
 *  must not be called. Damage is skipped, or ends the stream, with a warning. */
struct error *stream_next(struct stream *stream, struct span *record) MUST_CHECK;
/** Some records are followed by data that their size leaves out. It is skipped, unless this appends
 *  it to `out`, as far as it is there. That ends the record's validity. */
struct error *stream_take_trailing(struct stream *stream, struct buffer *out) MUST_CHECK;
/** Where that data starts in the input; false if it is compressed. */
bool stream_locate_trailing(const struct stream *stream, uint64_t *position);
/** From 0 to 1; 0 if the input's size is not known. */
double stream_fraction_read(const struct stream *stream);
