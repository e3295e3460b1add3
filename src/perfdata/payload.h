/* What memprof knows about a sample beyond perf's own fields, carried in PERF_SAMPLE_RAW.
 * doc/format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "sample/sample.h"

/** Appends the payload. Its size is 4 short of a multiple of 8, as the RAW field requires. */
void payload_encode(const struct sample *sample, struct buffer *out);
/** Takes a payload into the sample, whose standard fields are decoded already. Raw data that is
 *  not memprof's changes nothing. False if the payload is malformed. */
bool payload_decode(struct span bytes, struct sample *sample);
