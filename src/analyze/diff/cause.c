#include "analyze/diff/cause.h"

#include <math.h>

/* An estimate is good to about 25%, and a ratio has two of them. */
#define SAME_FACTOR 1.33
#define CHANGED_FACTOR 1.5
/* Of a ratio's logarithm: about 50 samples a side. */
#define LARGEST_ERROR_FOR_SAME 0.2

void side_behaviour_add(struct side_behaviour *side, struct row row)
{
    totals_add(&side->totals, row.totals);
    if (row.totals->amount.cost < side->costliest)
        return;
    side->costliest = row.totals->amount.cost;
    side->level = row_main_level(row.details);
    side->pattern = access_pattern_name(row_behaviour(row.details).pattern);
}

struct executions side_executions(const struct side_behaviour *side, size_t run_count)
{
    struct executions sum = side->totals.executions;
    double runs = (double)run_count;
    return (struct executions){sum.access_ns / run_count, sum.timed_ns / run_count,
                               sum.count / runs, sum.count_squares / (runs * runs)};
}

static enum trend trend_of(double ratio, double error)
{
    double size = fabs(log(ratio));
    if (size > hypot(log(CHANGED_FACTOR), SAMPLING_ERRORS * error))
        return ratio < 1 ? TREND_DOWN : TREND_UP;
    return size <= log(SAME_FACTOR) && error <= LARGEST_ERROR_FOR_SAME ? TREND_SAME : TREND_UNKNOWN;
}

struct cause cause_of(const struct side_behaviour sides[SIDE_COUNT],
                      const size_t run_count[SIDE_COUNT], enum change_verdict verdict)
{
    double latency[SIDE_COUNT], accesses[SIDE_COUNT], variance = 0;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        struct executions own = side_executions(&sides[side], run_count[side]);
        latency[side] = executions_mean_ns(own);
        if (latency[side] <= 0)
            return (struct cause){0};
        accesses[side] = (double)own.access_ns / latency[side];
        variance += own.count_squares / (own.count * own.count);
    }
    double more = accesses[AFTER] / accesses[BEFORE], slower = latency[AFTER] / latency[BEFORE];
    struct cause cause = {trend_of(more, sqrt(variance)), trend_of(slower, sqrt(variance)),
                          fmax(more, 1 / more), fmax(slower, 1 / slower)};
    /* With the cost unchanged, the likelier reason is a cheap instruction that only one side
     * counted. */
    if (verdict == CHANGE_NOISE &&
        (trend_is_change(cause.accesses) || trend_is_change(cause.latency)))
        cause.accesses = cause.latency = TREND_UNKNOWN;
    return cause;
}
