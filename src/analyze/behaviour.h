/* Sums up the estimates of many samples, so that a row can say how most of its cost behaves. */
#pragma once

#include "sample/estimate.h"

#define TALLY_SLOTS 3

/** The costliest few of many values. A value that lost its slot starts again, so no cost is too
 *  high. */
struct tally {
    uint64_t values[TALLY_SLOTS], costs[TALLY_SLOTS];
    uint64_t whole;
};

/** Zero-initialised, it is empty. */
struct behaviour {
    uint64_t level_costs[LEVEL_COUNT], pattern_costs[PATTERN_COUNT];
    struct tally strides, footprints;
};

void behaviour_add(struct behaviour *sum, const struct estimate *estimate, uint64_t cost);
void behaviour_merge(struct behaviour *sum, const struct behaviour *more);
/** The level, pattern and stride that hold for more than half of `access_cost`, and the footprint
 *  with the most cost if that much has one. It has no latency: see struct executions. */
struct estimate behaviour_main(const struct behaviour *behaviour, uint64_t access_cost);
