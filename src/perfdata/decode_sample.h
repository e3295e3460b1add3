/* The fields of a PERF_RECORD_SAMPLE. */
#pragma once

#include "sample/evsel.h"

/** Decodes what follows the record's header; false if it is malformed. */
bool sample_decode(const struct evsel *evsel, uint16_t misc, const struct cursor *body,
                   struct sample *sample);
