/* A sampler is what perf and the user call an event: something that takes samples. */
#pragma once

#include "sample/sample.h"

#include <linux/perf_event.h>

enum source {
    SOURCE_OTHER, /* gives no data addresses, or is none of those below */
    SOURCE_PEBS,
    SOURCE_IBS,
    SOURCE_TIMER,
    SOURCE_FAULTS,
};

enum cost_unit {
    COST_EVENTS,
    COST_NS,
    COST_CYCLES,
};

struct sampler {
    struct perf_event_attr attr;
    size_t index; /* among its recording's samplers */
    char *name;
    char *pmu; /* the name of the PMU behind attr.type, or NULL */

    /* Derived from the above by sampler_classify(). */
    enum source source;
    enum cost_unit cost_unit;
    enum access_op op; /* the one operation that it samples, if it has one */
    bool measures_latency;
    bool is_helper; /* exists for another sampler's sake and has no cost of its own */
};

/** Fills in the derived members, and a name if there is none. */
void sampler_classify(struct sampler *sampler);

/** NULL for SOURCE_OTHER. */
const char *source_name(enum source source);
const char *cost_unit_name(enum cost_unit unit);

/** Cycles; 0 if none were measured. */
uint32_t sample_latency(const struct sample *sample);
/** The total that the sample stands for, in its sampler's cost unit. */
uint64_t sample_cost(const struct sample *sample);
