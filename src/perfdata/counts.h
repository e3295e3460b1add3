/* Samples that read counters (PERF_SAMPLE_READ), as with perf's `-e '{a,b}:S'`. Each becomes one
 * sample for every counter that has grown since it was last read, with the growth as period. */
#pragma once

#include "perfdata/recording.h"
#include "sample/record.h"

/** The counters' last values. */
struct counts {
    struct table last;
};

struct counts counts_make(void);
void counts_clear(struct counts *counts);
/** Passes on the samples that this one stands for. Its counts must have ids. */
struct error *counts_expand(struct counts *counts, const struct recording *recording,
                            const struct record *record, struct record_sink sink) MUST_CHECK;
