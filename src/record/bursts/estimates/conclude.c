#include "record/bursts/estimates/conclude.h"

#include "record/bursts/estimates/footprint.h"
#include "record/bursts/estimates/latency.h"
#include "record/bursts/estimates/objects.h"

#include <math.h>

#define PATTERN_MAJORITY 0.75
/* The fewest observations that make a phase. */
#define PHASE_BY_LOOPS 3
#define PHASE_BY_WINDOWS 10

static const struct seen_pattern *seen_at(const struct observation *observation, uint64_t ip)
{
    for (size_t i = 0; i < SITES_OBSERVED; i++) {
        if (observation->sites[i].ip == ip)
            return &observation->sites[i].seen;
    }
    return NULL;
}

/* Categories must lie further apart than LEAST_CHANGE. */
static struct phase_point point_of(const struct observation *observation, uint64_t ip)
{
    const struct seen_pattern *seen = seen_at(observation, ip);
    const struct rate *rate = &observation->rate;
    /* A window counts executions whatever their data. */
    bool is_window = observation->outcome == RATE_MEASURED && !rate->loop.plan;
    struct phase_point point = {
        {observation->time, observation->tid, seen && !is_window ? seen->addresses[0] : 0},
        {NAN, NAN, NAN}};
    if (observation->outcome == RATE_MEASURED && rate->per_ns > 0)
        point.responses[RESPONSE_SPEED] = log(rate->per_ns);
    if (seen && seen->pattern)
        point.responses[RESPONSE_PATTERN] =
            seen->stride ? PATTERN_COUNT + log2(fabs((double)seen->stride)) : seen->pattern;
    if (observation->outcome != RATE_UNTRIED && rate->loop.plan)
        point.responses[RESPONSE_FAILURE] = observation->outcome == RATE_FAILED;
    return point;
}

struct vote {
    struct vote_key {
        int64_t pattern, stride;
    } key;
    unsigned count;
};

/* Steps of uneven length are sequential too, so only a strided pattern needs agreement on them. */
static void estimate_pattern(const struct phase_evidence *evidence, struct estimate *estimate)
{
    SCOPED(table) votes = TABLE_OF(struct vote);
    struct vote best = {0};
    unsigned by_pattern[PATTERN_COUNT] = {0}, all = 0;
    VEC_FOR(observation, &evidence->observations) {
        const struct seen_pattern *seen = seen_at(*observation, evidence->site->ip);
        if (!seen)
            continue;
        all++;
        by_pattern[seen->pattern]++;
        struct vote *vote =
            table_insert(&votes, &(struct vote_key){seen->pattern, seen->stride}, NULL);
        if (++vote->count > best.count && seen->pattern)
            best = *vote;
    }
    unsigned agreed =
        best.key.pattern == PATTERN_STRIDED ? best.count : by_pattern[best.key.pattern];
    if (agreed < PATTERN_MAJORITY * (all - by_pattern[PATTERN_UNKNOWN]) || 2 * agreed < all)
        return;
    estimate->pattern = (enum access_pattern)best.key.pattern;
    estimate->stride = best.key.stride;
}

struct addresses {
    VEC(uint64_t) all;
};

static void addresses_clear(struct addresses *addresses)
{
    vec_clear(&addresses->all);
}

/* For a load that overwrites its address before a sample can show it. Executions in a row are a
 * fair draw only if they have no stride. */
static void add_observed_addresses(const struct phase_evidence *evidence,
                                   struct addresses *addresses)
{
    VEC_FOR(observation, &evidence->observations) {
        const struct seen_pattern *seen = seen_at(*observation, evidence->site->ip);
        for (size_t i = 0; seen && i < (seen->stride ? 1 : PATTERN_HITS) && seen->addresses[i]; i++)
            vec_push(&addresses->all, seen->addresses[i]);
    }
}

/* Returns the range of the addresses, a little widened. Samples from before and after the
 * observations get the estimate only if they are in it, as other data may behave otherwise. */
static struct interval estimate_footprint(const struct phase_evidence *evidence,
                                          struct estimate *estimate)
{
    const struct sample_log *log = evidence->block->log;
    struct phase observed = evidence->phase;
    observed.scope[AXIS_TIME] = (struct interval){
        phase_evidence_time_around(evidence, 0).first,
        phase_evidence_time_around(evidence, evidence->observations.count - 1).last};
    SCOPED(addresses) addresses = {0};
    size_t samples = 0;
    struct interval range = {UINT64_MAX, 0};
    VEC_FOR(own, &evidence->site->samples) {
        const struct logged_sample *sample = &log->samples.items[own->index];
        if (!phase_has(&observed, (uint64_t[]){sample->time, sample->tid, own->address}))
            continue;
        range = (struct interval){MIN(range.first, own->address), MAX(range.last, own->address)};
        samples++;
        if (own->is_exact)
            vec_push(&addresses.all, own->address);
    }
    if (2 * addresses.all.count < samples)
        add_observed_addresses(evidence, &addresses);
    int64_t stride = estimate->stride;
    /* With the other copies of an unrolled loop, a sequential access touches every line. */
    if (estimate->pattern == PATTERN_SEQUENTIAL)
        stride = MIN(MAX(stride, -(int64_t)CACHE_LINE_BYTES), (int64_t)CACHE_LINE_BYTES);
    estimate->footprint = footprint_estimate(addresses.all.items, addresses.all.count, stride);
    if (range.first > range.last)
        return range;
    uint64_t margin = (range.last - range.first) / (samples / 4 + 1);
    struct interval scope = evidence->phase.scope[AXIS_ADDRESS];
    return (struct interval){range.first - MIN(margin, range.first - scope.first),
                             range.last + MIN(margin, scope.last - range.last)};
}

/* An observation takes some milliseconds, in which the thread may have gone on to other data. */
static bool is_within(const struct block_evidence *block, const struct site *site,
                      const struct phase *phase, const struct observation *observation)
{
    const struct sample_log *log = block->log;
    if (!phase_has(phase, point_of(observation, site->ip).place))
        return false;
    size_t first = vec_count_below(&log->samples, observation->time);
    for (size_t i = site_first_sample_from(site, first); i < site->samples.count; i++) {
        const struct site_sample *own = &site->samples.items[i];
        const struct logged_sample *sample = &log->samples.items[own->index];
        if (sample->time > observation->end_time)
            break;
        if (sample->tid == observation->tid && own->address &&
            !interval_has(phase->scope[AXIS_ADDRESS], own->address))
            return false;
    }
    return true;
}

static void conclude_phase(struct phase_evidence *evidence, struct interval times,
                           struct estimates *out)
{
    const struct hot_block *block = evidence->block->block;
    VEC_FOR(observation, &block->observations) {
        if (is_within(evidence->block, evidence->site, &evidence->phase, observation))
            vec_push(&evidence->observations, observation);
    }
    if (!evidence->observations.count)
        return;
    struct scoped_estimate scoped = {.ip = evidence->site->ip, .pid = block->key.pid};
    estimate_pattern(evidence, &scoped.estimate);
    latency_estimate(evidence, &scoped.estimate);
    struct interval own_times = evidence->phase.scope[AXIS_TIME];
    scoped.scope[AXIS_TIME] =
        (struct interval){MAX(times.first, own_times.first), MIN(times.last, own_times.last)};
    scoped.scope[AXIS_THREAD] = evidence->phase.scope[AXIS_THREAD];
    scoped.scope[AXIS_ADDRESS] = estimate_footprint(evidence, &scoped.estimate);
    if (scoped.estimate.method || scoped.estimate.pattern || scoped.estimate.footprint)
        vec_push(&out->all, scoped);
}

static void conclude_range(struct block_evidence *block, const struct site *site,
                           struct interval addresses, struct estimates *out)
{
    const struct sample_log *log = block->log;
    struct phase whole = {{WHOLE_INTERVAL, WHOLE_INTERVAL, addresses}};
    OWNED_VEC VEC(struct phase_point) points = {0};
    VEC_FOR(observation, &block->block->observations) {
        if (is_within(block, site, &whole, observation))
            vec_push(&points, point_of(observation, site->ip));
    }
    /* The process may have other code at this address before or after. */
    struct interval times = {log->samples.items[site->samples.items[0].index].time,
                             log->samples.items[vec_last(&site->samples)->index].time};
    SCOPED(phases)
    phases = phases_find(whole, points.items, points.count,
                         block->is_by_windows ? PHASE_BY_WINDOWS : PHASE_BY_LOOPS);
    VEC_FOR(phase, &phases.all) {
        SCOPED(phase_evidence) evidence = {block, site, .phase = *phase};
        conclude_phase(&evidence, times, out);
    }
}

static void conclude_site(struct block_evidence *block, const struct site *site,
                          struct estimates *out)
{
    if (block->is_by_windows) {
        conclude_range(block, site, WHOLE_INTERVAL, out);
        return;
    }
    SCOPED(address_ranges) ranges = objects_divide(block->log, site);
    VEC_FOR(range, &ranges.all)
        conclude_range(block, site, *range, out);
}

void conclude_estimates(const struct sample_log *log, struct estimates *out)
{
    TABLE_FOR(struct hot_block, block, &log->blocks) {
        if (!block->observations.count)
            continue;
        SCOPED(block_evidence) evidence = block_evidence_make(log, block);
        VEC_FOR(site, &block->sites)
            conclude_site(&evidence, site, out);
    }
}
