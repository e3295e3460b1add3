/* The parts of a perf.data header that describe the recording: attrs and feature sections. */
#pragma once

#include "base/buffer.h"
#include "perfdata/format.h"
#include "perfdata/recording.h"

/** Reads an attr of `size` bytes, whichever version of perf wrote it. */
void attr_decode(struct cursor *in, size_t size, struct perf_event_attr *attr);
void attr_encode(const struct perf_event_attr *attr, struct buffer *out);
/** The id that the writer gives an evsel's records. */
uint64_t evsel_written_id(const struct evsel *evsel);

bool feature_is_known(uint64_t feature);
/** Takes what the section says into the recording; false if it is malformed. */
bool feature_decode(struct recording *recording, uint64_t feature, struct span section);
/** Appends the section; false if the recording has nothing to say in it. */
bool feature_encode(const struct recording *recording, uint64_t feature, struct buffer *out);
