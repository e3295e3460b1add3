#include "analyze/diff/change.h"

#include "base/memory.h"

#include <math.h>

#define LARGEST_COST 9e18

struct summary {
    double mean, sampling_variance; /* of the mean */
    double squared_deviations;
    uint64_t samples;
};

static struct summary summarise(const struct series *series)
{
    struct summary summary = {0};
    double count = (double)series->count;
    for (size_t i = 0; i < series->count; i++) {
        summary.mean += (double)series->runs[i].cost / count;
        summary.sampling_variance += series->runs[i].variance / (count * count);
        summary.samples += series->runs[i].samples;
    }
    for (size_t i = 0; i < series->count; i++)
        summary.squared_deviations += pow((double)series->runs[i].cost - summary.mean, 2);
    return summary;
}

/* Student's t for 95%, on both sides. */
static double t_quantile(size_t freedom)
{
    static const double first[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26};
    return freedom <= COUNT_OF(first) ? first[freedom - 1] : 1.96 + 2.6 / (double)freedom;
}

/* The spread is pooled, so that a side with one recording borrows the other's. */
static double margin_of_spread(const struct series *sides, double squared_deviations)
{
    size_t freedom = sides[BEFORE].count + sides[AFTER].count - 2;
    if (!freedom)
        return 0;
    double weight = 1 / (double)sides[BEFORE].count + 1 / (double)sides[AFTER].count;
    return t_quantile(freedom) * sqrt(squared_deviations / (double)freedom * weight);
}

static uint64_t rounded(double cost)
{
    return (uint64_t)llround(MIN(cost, LARGEST_COST));
}

struct change change_between(const struct series sides[SIDE_COUNT])
{
    const struct summary summaries[] = {summarise(&sides[BEFORE]), summarise(&sides[AFTER])};
    double common_mean = (summaries[BEFORE].mean + summaries[AFTER].mean) / 2;
    double variance = 0, squared_deviations = 0;
    struct change change = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct summary *summary = &summaries[side];
        change.cost[side] = rounded(summary->mean);
        change.samples[side] = summary->samples;
        squared_deviations += summary->squared_deviations;
        /* Having no samples does not make a side certain. */
        variance += summary->samples
                        ? summary->sampling_variance
                        : common_mean * sides[side].sample_cost / (double)sides[side].count;
    }
    change.margin = rounded(
        fmax(SAMPLING_ERRORS * sqrt(variance), margin_of_spread(sides, squared_deviations)));
    if (change_size(&change) > change.margin)
        change.verdict = change.cost[AFTER] < change.cost[BEFORE] ? CHANGE_BETTER : CHANGE_WORSE;
    return change;
}

const char *change_verdict_name(enum change_verdict verdict)
{
    static const char *const names[] = {
        [CHANGE_NOISE] = "noise", [CHANGE_BETTER] = "better", [CHANGE_WORSE] = "worse"};
    return names[verdict];
}
