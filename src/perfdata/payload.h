/* What memprof knows about a sample beyond perf's own fields, carried in PERF_SAMPLE_RAW.
 * doc/format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "sample/sample.h"

/** Appends the payload. Its size is 4 short of a multiple of 8, as the RAW field requires. */
void payload_encode(const struct sample *sample, struct buffer *out);
/** Appends a sample's RAW data: the payload, after the tracepoint's record if it has one. */
void raw_encode(const struct sample *sample, struct buffer *out);
/** Takes the RAW data into the sample. `is_own` says that memprof wrote it. False if malformed. */
bool raw_decode(struct span bytes, bool is_own, struct sample *sample);
/** Takes a payload into the sample, whose standard fields are decoded already. Raw data that is
 *  not memprof's changes nothing. False if the payload is malformed. */
bool payload_decode(struct span bytes, struct sample *sample);
