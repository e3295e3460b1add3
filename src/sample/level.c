#include "sample/level.h"

#include "base/number.h"

#include <math.h>

#define USUAL_L1_BYTES (32 << 10)
#define USUAL_L2_BYTES (1 << 20)
/* No L2 is smaller, so what is said to lie past L2 is well past L1, whatever was measured. */
#define LEAST_L2_BYTES (128 << 10)
/* The address bits within a page choose a line's set in every cache. */
#define SET_SPAN_BYTES 4096
#define LONGEST_PREFETCHED_STRIDE 2048
/* About as many misses as a core keeps in flight. */
#define MOST_OVERLAP 12

enum tier {
    L1,
    L2,
    L3,
    RAM,
    TIERS,
};

/** What the ladder says of each tier. */
struct hierarchy {
    double latency_ns[TIERS], stream_ns[TIERS];
    double surely_holds[CACHE_LEVELS], may_hold[CACHE_LEVELS]; /* bytes */
};

/** The tiers that the evidence leaves open. */
struct tier_range {
    enum tier nearest, farthest;
};

static struct rung rung_from(const struct ladder *ladder, double bytes)
{
    unsigned i = 0;
    while (i + 1 < ladder->rung_count && (double)ladder->rungs[i].bytes < bytes)
        i++;
    return ladder->rungs[i];
}

/* The size at which half of the loads go past the tier. Noise only ever makes a rung slower, so
 * this looks from the top. */
static double measured_capacity(const struct ladder *ladder, const struct hierarchy *hierarchy,
                                enum tier tier)
{
    double half = (hierarchy->latency_ns[tier] + hierarchy->latency_ns[tier + 1]) / 2;
    unsigned i = ladder->rung_count - 1;
    while (i && ladder->rungs[i].latency_ns > half)
        i--;
    if (i + 1 == ladder->rung_count)
        return INFINITY;
    return sqrt((double)ladder->rungs[i].bytes * (double)ladder->rungs[i + 1].bytes);
}

static struct hierarchy hierarchy_of(const struct ladder *ladder)
{
    const uint64_t *stated = ladder->cache_bytes;
    double l1 = stated[L1] ? (double)stated[L1] : USUAL_L1_BYTES;
    double l2 = stated[L2] ? (double)stated[L2] : USUAL_L2_BYTES;
    struct rung top = rung_from(ladder, INFINITY);
    struct rung rungs[TIERS] = {ladder->rungs[0], rung_from(ladder, 2 * l1),
                                rung_from(ladder, 2 * l2), top};
    struct hierarchy hierarchy;
    for (enum tier tier = L1; tier < TIERS; tier++) {
        hierarchy.latency_ns[tier] = rungs[tier].latency_ns;
        hierarchy.stream_ns[tier] = rungs[tier].stream_ns;
    }
    /* A large L3 holds the whole ladder, and a crowded one none of it. */
    double *latency = hierarchy.latency_ns;
    if (latency[RAM] < QUICKEST_RAM_NS)
        latency[RAM] = MAX(QUICKEST_RAM_NS, 3 * latency[RAM]);
    latency[L3] = MIN(latency[L3], latency[RAM] / 3);

    /* A hypervisor may state sizes of its own invention. */
    l1 = MIN(l1, measured_capacity(ladder, &hierarchy, L1));
    l2 = MAX(MIN(l2, measured_capacity(ladder, &hierarchy, L2)), LEAST_L2_BYTES);
    hierarchy.surely_holds[L1] = l1;
    hierarchy.may_hold[L1] = 2 * l1;
    hierarchy.surely_holds[L2] = hierarchy.may_hold[L2] = 1.5 * l2;
    /* The part of L3 that others leave changes from one second to the next. */
    double l3 = measured_capacity(ladder, &hierarchy, L3);
    hierarchy.surely_holds[L3] = MIN(l3, (double)top.bytes) / 4;
    hierarchy.may_hold[L3] = stated[L3] ? MIN(4 * l3, (double)stated[L3] + l2) : 4 * l3;
    return hierarchy;
}

static enum tier first_to_hold(const double *capacities, double bytes)
{
    enum tier tier = L1;
    while (tier < RAM && bytes > capacities[tier])
        tier++;
    return tier;
}

static struct tier_range range_by_size(const struct hierarchy *hierarchy, uint64_t footprint,
                                       int64_t stride)
{
    /* A stride with a large power of two in it may use only some of each cache's sets. */
    uint64_t alignment = common_divisor(magnitude(stride), SET_SPAN_BYTES);
    double crowding = stride ? MAX((double)alignment / CACHE_LINE_BYTES, 1) : 1;
    struct tier_range range = {
        first_to_hold(hierarchy->may_hold, (double)footprint),
        first_to_hold(hierarchy->surely_holds, (double)footprint * crowding)};
    range.farthest = MAX(range.farthest, range.nearest);
    return range;
}

/* Slowness has other causes than distance, such as a mispredicted branch or another thread's
 * writes. So it opens the farther tiers, and rules out a nearer one only for data that is large. */
static void allow_for_slowness(const struct hierarchy *hierarchy, const struct estimate *estimate,
                               struct tier_range *range)
{
    const double *latency = hierarchy->latency_ns;
    const double slowest[CACHE_LEVELS] = {0.8 * latency[L2], latency[L3],
                                          sqrt(latency[L3] * latency[RAM])};
    while (range->farthest < RAM && estimate->latency_ns > slowest[range->farthest])
        range->farthest++;
    if (range->nearest == L3 && estimate->latency_ns > 0.7 * latency[RAM])
        range->nearest = RAM;
    if (range->nearest == L2 && estimate->footprint > LEAST_L2_BYTES &&
        estimate->latency_ns > slowest[L3])
        range->nearest = L3;
}

static bool is_prefetched(const struct estimate *estimate)
{
    return estimate->pattern == PATTERN_SEQUENTIAL ||
           (estimate->stride && magnitude(estimate->stride) < LONGEST_PREFETCHED_STRIDE);
}

/* The time for each line at which the tier can just deliver them. */
static double quickest_ns(const struct hierarchy *hierarchy, const struct estimate *estimate,
                          enum tier tier)
{
    if (estimate->pattern == PATTERN_CHASE)
        return hierarchy->latency_ns[tier - 1];
    double overlapped = tier == RAM && !is_prefetched(estimate)
                            ? hierarchy->latency_ns[RAM] / (2 * MOST_OVERLAP)
                            : 0;
    return MAX(hierarchy->stream_ns[tier], overlapped);
}

/* The least time for each execution that only this tier explains. */
static double telling_ns(const struct hierarchy *hierarchy, const struct estimate *estimate,
                         enum tier tier)
{
    const double *latency = hierarchy->latency_ns;
    if (estimate->pattern == PATTERN_CHASE)
        return sqrt(latency[tier - 1] * latency[tier]);
    if (tier != RAM)
        return 0;
    return is_prefetched(estimate) ? MAX(0.75 * hierarchy->stream_ns[RAM], 1.5 * latency[L1])
                                   : latency[RAM] / MOST_OVERLAP;
}

/* An access that is quicker than its footprint allows may use each line again while it is near. Or
 * other work may hide its wait. So quickness opens the nearer tiers, and rules none out. */
static void allow_for_quickness(const struct hierarchy *hierarchy, const struct estimate *estimate,
                                struct tier_range *range)
{
    enum tier tier = range->nearest;
    if (tier == L1)
        return;
    uint64_t step =
        estimate->stride ? MIN(magnitude(estimate->stride), CACHE_LINE_BYTES) : CACHE_LINE_BYTES;
    double line_ns = estimate->latency_ns * CACHE_LINE_BYTES / (double)step;
    if (line_ns < quickest_ns(hierarchy, estimate, tier) / 2)
        range->nearest = L1;
    else if (estimate->latency_ns < telling_ns(hierarchy, estimate, tier))
        range->nearest--;
}

enum estimated_level level_estimate(const struct estimate *estimate, const struct ladder *ladder)
{
    static const enum estimated_level levels[TIERS][TIERS] = {
        [L1][L1] = LEVEL_L1, [L1][L2] = LEVEL_L1_OR_L2,   [L2][L2] = LEVEL_L2,
        [L3][L3] = LEVEL_L3, [L3][RAM] = LEVEL_L3_OR_RAM, [RAM][RAM] = LEVEL_RAM};
    uint64_t footprint = estimate->footprint;
    if (!footprint && estimate->pattern == PATTERN_FIXED)
        footprint = CACHE_LINE_BYTES;
    if (!footprint || !ladder->rung_count)
        return LEVEL_UNKNOWN;
    struct hierarchy hierarchy = hierarchy_of(ladder);
    struct tier_range range = range_by_size(&hierarchy, footprint, estimate->stride);
    if (!estimate->method) {
        bool is_scattered =
            estimate->pattern == PATTERN_CHASE || estimate->pattern == PATTERN_RANDOM;
        return is_scattered && range.nearest == RAM ? LEVEL_L3_OR_RAM : LEVEL_UNKNOWN;
    }
    allow_for_slowness(&hierarchy, estimate, &range);
    allow_for_quickness(&hierarchy, estimate, &range);
    return levels[range.nearest][range.farthest];
}
