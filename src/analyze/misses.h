/* Whether accesses miss, which here means that they go past L2: as hardware saw it, or else as
 * estimated. Advice is given only where they do. */
#pragma once

#include "sample/data_source.h"
#include "sample/estimate.h"

/** Zero-initialised, it is empty. */
struct misses {
    uint64_t known_cost; /* of the samples that have a level */
    uint64_t missed_cost;
};

static inline struct misses misses_of_sample(const struct sample *sample, uint64_t cost)
{
    enum reach reach = data_source_reach(sample->data_source);
    if (reach == REACH_UNKNOWN && sample->estimate) {
        enum estimated_level level = sample_estimate(sample).level;
        if (level != LEVEL_UNKNOWN)
            reach = level > LEVEL_L2 ? REACH_PAST_L2 : REACH_WITHIN_L2;
    }
    return (struct misses){reach == REACH_UNKNOWN ? 0 : cost, reach == REACH_PAST_L2 ? cost : 0};
}

static inline void misses_add(struct misses *sum, struct misses more)
{
    sum->known_cost += more.known_cost;
    sum->missed_cost += more.missed_cost;
}
