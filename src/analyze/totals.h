/* Sums over samples. They start zero-initialised. */
#pragma once

#include "resolve/resolved_sample.h"

struct amount {
    uint64_t samples, cost;
    uint64_t first; /* the number of the earliest sample, which settles ties */
};

/** All that a report's row can show of its samples. */
struct totals {
    struct amount amount;
    double cost_squares; /* the variance that sampling gives the cost */
    uint64_t period;
    uint64_t latency_sum, latency_samples;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    if (more.samples)
        sum->first = sum->samples ? MIN(sum->first, more.first) : more.first;
    sum->samples += more.samples;
    sum->cost += more.cost;
}

static inline void amount_add_sample(struct amount *sum, const struct resolved_sample *resolved)
{
    amount_add(sum, (struct amount){1, resolved->cost, resolved->number});
}

/** For qsort: by falling cost, then by the first sample. */
static inline int amount_compare(const struct amount *a, const struct amount *b)
{
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->first, b->first);
}

static inline struct totals totals_of_sample(const struct resolved_sample *resolved)
{
    uint32_t latency = sample_latency(resolved->sample);
    return (struct totals){.amount = {1, resolved->cost, resolved->number},
                           .cost_squares = (double)resolved->cost * (double)resolved->cost,
                           .period = resolved->sample->period,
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
