/* How one instruction's access behaves, as the recorder's bursts have measured it.
 *
 * The figures describe many executions, not the sampled one. An instruction that behaves in several
 * ways has an estimate for each, and their scopes say which samples each is for. */
#pragma once

#include "base/vec.h"
#include "sample/evsel.h"

/* The numbers of these two enums are part of the recording format. */

enum access_pattern {
    PATTERN_UNKNOWN = 0,
    PATTERN_FIXED = 1,      /* one place */
    PATTERN_SEQUENTIAL = 2, /* even steps that skip no cache line */
    PATTERN_STRIDED = 3,    /* longer ones */
    PATTERN_CHASE = 4,      /* the address comes from an earlier load of the same loop */
    PATTERN_RANDOM = 5,
    PATTERN_COUNT,
};

/** How the executions were counted. doc/latency.md describes each. */
enum latency_method {
    LATENCY_UNKNOWN = 0,
    LATENCY_PROGRESS = 1,
    LATENCY_RATIO = 2,
    LATENCY_INTERVAL = 3,
    LATENCY_METHOD_COUNT,
};

/** Where the data mostly comes from, nearest first. It is worked out when a recording is read. */
enum estimated_level {
    LEVEL_UNKNOWN,
    LEVEL_L1,
    LEVEL_L1_OR_L2,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L3_OR_RAM,
    LEVEL_RAM,
    LEVEL_COUNT,
};

/** This level and the farther ones count as misses of L3. */
#define NEAREST_L3_MISS LEVEL_L3_OR_RAM

/** Whatever is not known is 0. */
struct estimate {
    double latency_ns; /* cost divided by executions; positive if it has a method */
    enum latency_method method;
    enum access_pattern pattern;
    int64_t stride; /* bytes, of a sequential or strided access */
    uint64_t footprint;
    enum estimated_level level;
};

/** Both ends are included. */
struct interval {
    uint64_t first, last;
};

#define WHOLE_INTERVAL ((struct interval){0, UINT64_MAX})

enum scope_axis {
    AXIS_TIME,
    AXIS_THREAD,
    AXIS_ADDRESS, /* as sample_scope_address() gives it */
    AXIS_COUNT,
};

struct scoped_estimate {
    uint64_t ip;
    uint32_t pid;
    struct interval scope[AXIS_COUNT];
    struct estimate estimate;
};

/** Those of one recording. Zero-initialised, it is empty. */
struct estimates {
    VEC(struct scoped_estimate) all;
};

void estimates_clear(struct estimates *estimates);
/** Must come between the last addition and estimates_find(). */
void estimates_sort(struct estimates *estimates);
/** The estimate for a completed sample, or NULL. */
const struct estimate *estimates_find(const struct estimates *estimates,
                                      const struct sample *sample);

/* These give NULL for what is not known. */
const char *access_pattern_name(enum access_pattern pattern);
const char *latency_method_name(enum latency_method method);
const char *estimated_level_name(enum estimated_level level);
/** The name without the word "hit". */
const char *estimated_level_place(enum estimated_level level);

static inline bool interval_has(struct interval interval, uint64_t value)
{
    return interval.first <= value && value <= interval.last;
}

/** What the sample's estimate says of it. A latency and a level come from time spent, so only a
 *  clock's samples have them. */
static inline struct estimate sample_estimate(const struct sample *sample)
{
    if (!sample->estimate)
        return (struct estimate){0};
    struct estimate estimate = *sample->estimate;
    if (sample->evsel->cost_unit != COST_NS) {
        estimate.latency_ns = 0;
        estimate.method = LATENCY_UNKNOWN;
        estimate.level = LEVEL_UNKNOWN;
    }
    return estimate;
}

/** The data's address, else that of its array, else 0. */
static inline uint64_t sample_scope_address(const struct sample *sample)
{
    const struct access *access = &sample->access;
    if (access->method != ADDRESS_UNKNOWN)
        return access->address;
    return access->has_base_only ? access->base.start : 0;
}
