/* Latencies and levels for the HTML page: an object's histogram, and an event's slowest samples. */
#pragma once

#include "analyze/totals.h"

#define MOST_SLOW_SAMPLES 20

/** The samples of one level whose latency is in one bucket. Either may be unknown. */
struct latency_bin {
    const char *level;
    struct latency_bucket bucket; /* in cycles, unless it is estimated; zero with no latency */
    bool is_estimated;
    double highest;
    struct amount amount;
};

struct latency_histogram {
    VEC(struct latency_bin) bins;
};

/** Leaves out a sample that has neither a latency nor a level. */
void latency_histogram_add(struct latency_histogram *histogram, struct resolved_sample *resolved);

/** Strings are interned, and NULL where they are not known. */
struct slow_sample {
    uint32_t cycles, object;
    const char *level, *symbol, *srcline;
    struct cell address;
    uint64_t time_ns;
};

/** The slowest first. An estimate is a mean over many executions, so only hardware's count. */
struct slow_samples {
    struct slow_sample all[MOST_SLOW_SAMPLES];
    size_t count;
};

void slow_samples_offer(struct slow_samples *slowest, uint32_t object,
                        struct resolved_sample *resolved);
