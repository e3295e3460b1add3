/* Sums over samples. They start zero-initialised. */
#pragma once

#include "analyze/cell.h"
#include "resolve/resolved_sample.h"
#include "sample/estimate.h"

/* With less of their time explained, a count of accesses would be a guess. */
#define LEAST_TIMED_SHARE 0.8

struct amount {
    uint64_t samples, cost;
    uint64_t first; /* the number of the earliest sample, which settles ties */
};

/** How often a clock's sampled accesses ran. It rests on periods, whatever is taken for cost. */
struct executions {
    uint64_t access_ns;   /* of the samples that may have made an access */
    uint64_t timed_ns;    /* of those that have a latency */
    double count;         /* of the latter */
    double count_squares; /* the variance that sampling gives the count */
};

/** All that a report's row can show of its samples. */
struct totals {
    struct amount amount;
    double cost_squares; /* the variance that sampling gives the cost */
    uint64_t period;
    uint64_t latency_sum, latency_samples; /* as hardware measured them */
    struct executions executions;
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

static inline struct executions executions_of_sample(const struct sample *sample)
{
    if (sample->evsel->cost_unit != COST_NS || sample->access.status == ACCESS_NONE)
        return (struct executions){0};
    double latency_ns = sample_estimate(sample).latency_ns;
    if (latency_ns <= 0)
        return (struct executions){.access_ns = sample->period};
    double count = (double)sample->period / latency_ns;
    return (struct executions){sample->period, sample->period, count, count * count};
}

static inline void executions_add(struct executions *sum, struct executions more)
{
    sum->access_ns += more.access_ns;
    sum->timed_ns += more.timed_ns;
    sum->count += more.count;
    sum->count_squares += more.count_squares;
}

/** Time divided by executions; 0 unless most of the time has a latency. */
static inline double executions_mean_ns(struct executions sum)
{
    bool is_known =
        sum.timed_ns && (double)sum.timed_ns >= LEAST_TIMED_SHARE * (double)sum.access_ns;
    return is_known ? (double)sum.timed_ns / sum.count : 0;
}

/** Scaled up for the time that has no latency; null where the mean is not known. */
static inline struct cell executions_accesses(struct executions sum)
{
    double mean_ns = executions_mean_ns(sum);
    return mean_ns > 0 ? cell_number((uint64_t)MIN((double)sum.access_ns / mean_ns + 0.5, 9e18))
                       : NULL_CELL;
}

static inline struct totals totals_of_sample(const struct resolved_sample *resolved)
{
    uint32_t latency = sample_latency(resolved->sample);
    return (struct totals){.amount = {1, resolved->cost, resolved->number},
                           .cost_squares = (double)resolved->cost * (double)resolved->cost,
                           .period = resolved->sample->period,
                           .latency_sum = latency,
                           .latency_samples = latency > 0,
                           .executions = executions_of_sample(resolved->sample)};
}

static inline void totals_add(struct totals *sum, const struct totals *more)
{
    amount_add(&sum->amount, more->amount);
    sum->cost_squares += more->cost_squares;
    sum->period += more->period;
    sum->latency_sum += more->latency_sum;
    sum->latency_samples += more->latency_samples;
    executions_add(&sum->executions, more->executions);
}

/** For a FORMAT_REAL column. */
static inline struct cell totals_mean_latency(const struct totals *totals)
{
    return totals->latency_samples ? cell_ratio(totals->latency_sum, totals->latency_samples)
                                   : cell_ns(executions_mean_ns(totals->executions));
}

/** The name of a latency's unit, or null. */
static inline struct cell latency_unit_of(struct cell latency)
{
    return latency.text ? cell_text(cost_unit_name(cell_is_ns(latency) ? COST_NS : COST_CYCLES))
                        : NULL_CELL;
}
