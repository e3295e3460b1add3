/* What is added up over samples, and what is lost by adding them up. */
#pragma once

#include "base/memory.h"
#include "sample/evsel.h"

struct amount {
    uint64_t samples, cost;
    uint64_t first; /* the number of the earliest sample, over all recordings; it settles ties */
};

/** Zero is that of no samples. */
struct totals {
    struct amount amount;
    double cost_squares; /* the variance that sampling gives the cost */
    uint64_t period;
    uint64_t latency_sum, latency_samples;
};

/** What may differ between samples of one event, thread, instruction and address. */
enum detail {
    DETAIL_TIME = 1 << 0,
    DETAIL_CPU = 1 << 1,
    DETAIL_PERIOD = 1 << 2,
    DETAIL_WEIGHT = 1 << 3,
    DETAIL_DATA_SOURCE = 1 << 4,
    DETAIL_PHYSICAL_ADDRESS = 1 << 5,
    DETAIL_PAGE_SIZE = 1 << 6,
    DETAIL_STACK = 1 << 7,
    DETAIL_CONTENTION = 1 << 8,
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    if (more.samples)
        sum->first = sum->samples ? MIN(sum->first, more.first) : more.first;
    sum->samples += more.samples;
    sum->cost += more.cost;
}

/** For qsort: by falling cost, then by the first sample. */
static inline int amount_compare(const struct amount *a, const struct amount *b)
{
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->first, b->first);
}

static inline struct totals totals_of_sample(const struct sample *sample, uint64_t cost,
                                             uint64_t number)
{
    uint32_t latency = sample_latency(sample);
    return (struct totals){.amount = {1, cost, number},
                           .cost_squares = (double)cost * (double)cost,
                           .period = sample->period,
                           .latency_sum = latency,
                           .latency_samples = latency > 0};
}

static inline void totals_add(struct totals *sum, const struct totals *more)
{
    amount_add(&sum->amount, more->amount);
    sum->cost_squares += more->cost_squares;
    sum->period += more->period;
    sum->latency_sum += more->latency_sum;
    sum->latency_samples += more->latency_samples;
}
