/* Tells why a cost changed: by the number of accesses, or by the latency of each. */
#pragma once

#include "analyze/diff/change.h"
#include "analyze/grouping.h"

/** How the accesses of a row behave in the recordings of one side. It starts zero-initialised. */
struct side_behaviour {
    struct totals totals;
    const char *level, *pattern; /* of the costliest of the reports' rows that it sums up */
    uint64_t costliest;
};

enum trend {
    TREND_UNKNOWN, /* the estimates cannot tell */
    TREND_SAME,
    TREND_DOWN,
    TREND_UP,
};

struct cause {
    enum trend accesses, latency;
    double accesses_factor, latency_factor; /* the larger figure divided by the smaller */
};

/** The row has details. */
void side_behaviour_add(struct side_behaviour *side, struct row row);
/** The executions of one recording of the side, on average. */
struct executions side_executions(const struct side_behaviour *side, size_t run_count);
struct cause cause_of(const struct side_behaviour sides[SIDE_COUNT],
                      const size_t run_count[SIDE_COUNT], enum change_verdict verdict);

static inline bool trend_is_change(enum trend trend)
{
    return trend == TREND_DOWN || trend == TREND_UP;
}
