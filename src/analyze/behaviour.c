#include "analyze/behaviour.h"

static void tally_add(struct tally *tally, uint64_t value, uint64_t cost)
{
    size_t cheapest = 0;
    for (size_t i = 0; i < TALLY_SLOTS; i++) {
        if (tally->values[i] == value) {
            tally->costs[i] += cost;
            return;
        }
        cheapest = tally->costs[i] < tally->costs[cheapest] ? i : cheapest;
    }
    tally->values[cheapest] = value;
    tally->costs[cheapest] = cost;
}

static void tally_add_known(struct tally *tally, uint64_t value, uint64_t cost)
{
    if (!value)
        return;
    tally_add(tally, value, cost);
    tally->whole += cost;
}

static void tally_merge(struct tally *sum, const struct tally *more)
{
    for (size_t i = 0; i < TALLY_SLOTS; i++) {
        if (more->costs[i])
            tally_add(sum, more->values[i], more->costs[i]);
    }
    sum->whole += more->whole;
}

void behaviour_add(struct behaviour *sum, const struct estimate *estimate, uint64_t cost)
{
    sum->level_costs[estimate->level] += cost;
    sum->pattern_costs[estimate->pattern] += cost;
    tally_add_known(&sum->strides, (uint64_t)estimate->stride, cost);
    tally_add_known(&sum->footprints, estimate->footprint, cost);
}

void behaviour_merge(struct behaviour *sum, const struct behaviour *more)
{
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        sum->level_costs[i] += more->level_costs[i];
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        sum->pattern_costs[i] += more->pattern_costs[i];
    tally_merge(&sum->strides, &more->strides);
    tally_merge(&sum->footprints, &more->footprints);
}

static size_t costliest(const uint64_t *costs, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = costs[i] > costs[best] ? i : best;
    return best;
}

/* Where no one level has the majority, two neighbours together may. */
static enum estimated_level main_level(const uint64_t *costs, uint64_t half)
{
    size_t best = costliest(costs, LEVEL_COUNT);
    if (costs[best] > half)
        return best;
    if (costs[LEVEL_L1] + costs[LEVEL_L1_OR_L2] + costs[LEVEL_L2] > half)
        return LEVEL_L1_OR_L2;
    if (costs[LEVEL_L3] + costs[LEVEL_L3_OR_RAM] + costs[LEVEL_RAM] > half)
        return LEVEL_L3_OR_RAM;
    return LEVEL_UNKNOWN;
}

struct estimate behaviour_main(const struct behaviour *behaviour, uint64_t access_cost)
{
    const struct tally *strides = &behaviour->strides, *footprints = &behaviour->footprints;
    uint64_t half = access_cost / 2;
    size_t pattern = costliest(behaviour->pattern_costs, PATTERN_COUNT);
    size_t stride = costliest(strides->costs, TALLY_SLOTS);
    size_t footprint = costliest(footprints->costs, TALLY_SLOTS);
    return (struct estimate){
        .level = main_level(behaviour->level_costs, half),
        .pattern = behaviour->pattern_costs[pattern] > half ? pattern : PATTERN_UNKNOWN,
        .stride = strides->costs[stride] > half ? (int64_t)strides->values[stride] : 0,
        .footprint = footprints->whole > half ? footprints->values[footprint] : 0};
}
