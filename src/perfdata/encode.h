/* Encodes a struct record as the perf record that memprof writes for it. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"
#include "sample/record.h"

/** The attr that describes, in a file, the completed samples of an opened evsel. */
struct perf_event_attr attr_for_file(const struct perf_event_attr *opened, bool keep_stack);

/** Appends the record. The recording's attrs come from attr_for_file(), and the record's
 *  evsel has the index of its counterpart there. */
void record_encode(const struct recording *recording, const struct record *record,
                   struct buffer *out);
void record_encode_round_end(struct buffer *out);
