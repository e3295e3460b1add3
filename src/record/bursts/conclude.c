#include "record/bursts/conclude.h"

#include "base/clock.h"
#include "record/bursts/footprint.h"
#include "record/bursts/objects.h"
#include "record/bursts/phases.h"

#include <math.h>

/* An observation stands for the time that is nearer to it than to any other, up to this. */
#define REACH_NS (500 * NS_PER_MS)
#define MAX_RELATIVE_ERROR 0.35
#define FEWEST_SAMPLES 3
/* Of the logarithms of loops' rates. Beyond it they are of several behaviours, not told apart. */
#define MAX_SPREAD 1.5
#define FEWEST_LOOP_RATES 2
#define FEWEST_THREAD_RATES 6
#define PATTERN_MAJORITY 0.75
#define FEWEST_CPU_TICKS 8

struct thread_entry {
    uint32_t key;
    uint64_t address; /* that the site last accessed in it */
};

/** By logged callers: whether they hold the loop. */
struct loop_callers {
    struct loaded_loop key;
    bool *is_inside;
};

struct block_context {
    const struct sample_log *log;
    const struct hot_block *block;
    struct table threads; /* that have samples in the block */
    struct table loops;
};

static void block_context_clear(struct block_context *context)
{
    TABLE_FOR(struct loop_callers, loop, &context->loops)
        free(loop->is_inside);
    table_clear(&context->loops);
    table_clear(&context->threads);
}

static const bool *callers_inside(struct block_context *context, struct loaded_loop loop)
{
    const struct sample_log *log = context->log;
    struct loop_callers *known = table_insert(&context->loops, &loop, NULL);
    if (known->is_inside)
        return known->is_inside;
    known->is_inside = allocate(log->callers.count, sizeof(bool));
    for (size_t i = 0; loop.plan && i < log->callers.count; i++) {
        const struct logged_callers *callers = table_entry(&log->callers, i);
        for (uint32_t j = 0; j < callers->count && !known->is_inside[i]; j++)
            known->is_inside[i] =
                loop_plan_contains(loop.plan, log->calls.items[callers->first + j] - loop.bias);
    }
    return known->is_inside;
}

/** One phase of one site. */
struct phase_context {
    struct block_context *block;
    const struct site *site;
    struct phase phase;
    VEC(const struct observation *) observations; /* in time order */
};

static void phase_context_clear(struct phase_context *context)
{
    vec_clear(&context->observations);
}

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
    struct phase_point point = {
        {observation->time, observation->tid, seen ? seen->addresses[0] : 0}, {NAN, NAN, NAN}};
    /* A rate for all of a thread's time changes with what else the thread does. */
    if (observation->outcome == RATE_MEASURED && rate->loop.plan && rate->per_ns > 0)
        point.responses[RESPONSE_SPEED] = log(rate->per_ns);
    if (seen && seen->pattern)
        point.responses[RESPONSE_PATTERN] =
            seen->stride ? PATTERN_COUNT + log2(fabs((double)seen->stride)) : seen->pattern;
    if (observation->outcome != RATE_UNTRIED && rate->loop.plan)
        point.responses[RESPONSE_FAILURE] = observation->outcome == RATE_FAILED;
    return point;
}

static struct interval time_around(const struct phase_context *context, size_t index)
{
    const struct observation *const *own = &context->observations.items[index];
    uint64_t time = own[0]->time;
    uint64_t before = index ? (time - own[-1]->time) / 2 : UINT64_MAX;
    uint64_t after = index + 1 < context->observations.count ? (own[1]->time - time) / 2 : before;
    before = MIN(index ? before : after, REACH_NS);
    struct interval scope = context->phase.scope[AXIS_TIME];
    return (struct interval){MAX(time - MIN(before, time), scope.first),
                             MIN(time + MIN(after, REACH_NS), scope.last)};
}

struct sample_counts {
    double at_site, at_site_inside, inside; /* the loop that a rate is for */
};

static size_t first_site_sample_from(const struct site *site, size_t index)
{
    size_t low = 0, high = site->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (site->samples.items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A sample elsewhere in the loop is taken to be for the data that its thread last accessed here. */
static struct sample_counts count_samples(struct phase_context *context, struct loaded_loop loop,
                                          struct interval times)
{
    const struct sample_log *log = context->block->log;
    const struct site *site = context->site;
    const bool *is_inside = callers_inside(context->block, loop);
    struct sample_counts counts = {0};
    size_t i = vec_count_below(&log->samples, times.first), next = first_site_sample_from(site, i);
    for (; i < log->samples.count && log->samples.items[i].time < times.last; i++) {
        const struct logged_sample *sample = &log->samples.items[i];
        struct thread_entry *thread = table_find(&context->block->threads, &sample->tid);
        bool is_at_site = next < site->samples.count && site->samples.items[next].index == i;
        if (!thread)
            continue;
        if (is_at_site)
            thread->address = site->samples.items[next++].address;
        if (!phase_has(&context->phase, (uint64_t[]){sample->time, sample->tid, thread->address}))
            continue;
        bool counts_here = !loop.plan || is_inside[sample->callers] ||
                           loop_plan_contains(loop.plan, sample->pc - loop.bias);
        counts.at_site += is_at_site;
        counts.at_site_inside += is_at_site && counts_here;
        counts.inside += counts_here;
    }
    return counts;
}

/* The part of the threads' CPU time that their samples stand for. */
static double sampled_share(const struct phase_context *context)
{
    struct interval times = {context->observations.items[0]->time,
                             (*vec_last(&context->observations))->time};
    double user = 0, total = 0;
    VEC_FOR(cpu, &context->block->log->cpu_times) {
        if (interval_has(times, cpu->time) && table_find(&context->block->threads, &cpu->tid) &&
            interval_has(context->phase.scope[AXIS_THREAD], cpu->tid)) {
            user += (double)cpu->user;
            total += (double)cpu->total;
        }
    }
    return total < FEWEST_CPU_TICKS ? 1 : MAX(user, 1) / total;
}

/** Sums over observations. Executions are in units that make a sample one nanosecond. */
struct ratio_sums {
    double samples, all_samples; /* at the site: those inside the timed loops, and all */
    double executions, inside, executions_squared, inside_squared, products;
    double logs, logs_squared, log_count; /* of loops' rates */
    unsigned rates, thread_rates, loop_failures, thread_failures, by_method[LATENCY_METHOD_COUNT];
};

static struct ratio_sums sum_observations(struct phase_context *context)
{
    struct ratio_sums sums = {0};
    double share = sampled_share(context);
    for (size_t i = 0; i < context->observations.count; i++) {
        const struct observation *observation = context->observations.items[i];
        const struct rate *rate = &observation->rate;
        if (observation->outcome == RATE_FAILED)
            ++*(rate->loop.plan ? &sums.loop_failures : &sums.thread_failures);
        if (observation->outcome != RATE_MEASURED)
            continue;
        struct sample_counts counts = count_samples(context, rate->loop, time_around(context, i));
        double executions =
            rate->per_ns * counts.inside / (observation->includes_kernel ? share : 1);
        sums.all_samples += counts.at_site;
        sums.samples += counts.at_site_inside;
        sums.inside += counts.inside;
        sums.executions += executions;
        sums.inside_squared += counts.inside * counts.inside;
        sums.executions_squared += executions * executions;
        sums.products += counts.inside * executions;
        sums.rates++;
        if (rate->loop.plan && rate->per_ns > 0) {
            sums.logs += log(rate->per_ns);
            sums.logs_squared += log(rate->per_ns) * log(rate->per_ns);
            sums.log_count++;
        }
        sums.thread_rates += !rate->loop.plan;
        sums.by_method[rate->method]++;
    }
    return sums;
}

/* The standard error of the executions, as for any ratio estimator. */
static double relative_error(const struct ratio_sums *sums)
{
    double rate = sums->executions / sums->inside, count = sums->rates;
    double residuals =
        sums->executions_squared - 2 * rate * sums->products + rate * rate * sums->inside_squared;
    return sqrt(residuals * count / (count - 1) / (sums->executions * sums->executions) +
                1 / sums->inside);
}

static double spread(const struct ratio_sums *sums)
{
    double count = MAX(sums->log_count, 1), mean = sums->logs / count;
    return sqrt(MAX(sums->logs_squared / count - mean * mean, 0));
}

/* Where many measurements fail, the rest may be the unusual ones. */
static void estimate_latency(struct phase_context *context, struct estimate *estimate)
{
    struct ratio_sums sums = sum_observations(context);
    bool has_enough =
        2 * sums.thread_rates > sums.rates
            ? sums.rates >= FEWEST_THREAD_RATES && 3 * sums.thread_failures <= sums.rates
            : sums.rates >= FEWEST_LOOP_RATES && sums.loop_failures <= sums.rates;
    if (!has_enough || !sums.executions || 2 * sums.samples <= sums.all_samples)
        return;
    if (sums.samples < FEWEST_SAMPLES || relative_error(&sums) > MAX_RELATIVE_ERROR ||
        spread(&sums) > MAX_SPREAD)
        return;
    estimate->latency_ns = sums.samples / sums.executions;
    for (enum latency_method method = 0; method < LATENCY_METHOD_COUNT; method++) {
        if (sums.by_method[method] > sums.by_method[estimate->method])
            estimate->method = method;
    }
}

struct vote {
    struct vote_key {
        int64_t pattern, stride;
    } key;
    unsigned count;
};

/* Steps of uneven length are sequential too, so only a strided pattern needs agreement on them. */
static void estimate_pattern(const struct phase_context *context, struct estimate *estimate)
{
    SCOPED(table) votes = TABLE_OF(struct vote);
    struct vote best = {0};
    unsigned by_pattern[PATTERN_COUNT] = {0}, all = 0;
    VEC_FOR(observation, &context->observations) {
        const struct seen_pattern *seen = seen_at(*observation, context->site->ip);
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
static void add_observed_addresses(const struct phase_context *context, struct addresses *addresses)
{
    VEC_FOR(observation, &context->observations) {
        const struct seen_pattern *seen = seen_at(*observation, context->site->ip);
        for (size_t i = 0; seen && i < (seen->stride ? 1 : PATTERN_HITS) && seen->addresses[i]; i++)
            vec_push(&addresses->all, seen->addresses[i]);
    }
}

/* Returns the range of the addresses, a little widened. Samples from before and after the
 * observations get the estimate only if they are in it, as other data may behave otherwise. */
static struct interval estimate_footprint(const struct phase_context *context,
                                          struct estimate *estimate)
{
    const struct sample_log *log = context->block->log;
    struct phase observed = context->phase;
    observed.scope[AXIS_TIME] = (struct interval){
        time_around(context, 0).first, time_around(context, context->observations.count - 1).last};
    SCOPED(addresses) addresses = {0};
    size_t samples = 0;
    struct interval range = {UINT64_MAX, 0};
    VEC_FOR(own, &context->site->samples) {
        const struct logged_sample *sample = &log->samples.items[own->index];
        if (!phase_has(&observed, (uint64_t[]){sample->time, sample->tid, own->address}))
            continue;
        range = (struct interval){MIN(range.first, own->address), MAX(range.last, own->address)};
        samples++;
        if (own->is_exact)
            vec_push(&addresses.all, own->address);
    }
    if (2 * addresses.all.count < samples)
        add_observed_addresses(context, &addresses);
    int64_t stride = estimate->pattern == PATTERN_STRIDED ? estimate->stride : 0;
    estimate->footprint = footprint_estimate(addresses.all.items, addresses.all.count, stride);
    if (range.first > range.last)
        return range;
    uint64_t margin = (range.last - range.first) / (samples / 4 + 1);
    struct interval scope = context->phase.scope[AXIS_ADDRESS];
    return (struct interval){range.first - MIN(margin, range.first - scope.first),
                             range.last + MIN(margin, scope.last - range.last)};
}

/* An observation takes some milliseconds, in which the thread may have gone on to other data. */
static bool is_within(const struct block_context *block, const struct site *site,
                      const struct phase *phase, const struct observation *observation)
{
    const struct sample_log *log = block->log;
    if (!phase_has(phase, point_of(observation, site->ip).place))
        return false;
    size_t first = vec_count_below(&log->samples, observation->time);
    for (size_t i = first_site_sample_from(site, first); i < site->samples.count; i++) {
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

static void conclude_phase(struct phase_context *context, struct interval times,
                           struct estimates *out)
{
    const struct hot_block *block = context->block->block;
    VEC_FOR(observation, &block->observations) {
        if (is_within(context->block, context->site, &context->phase, observation))
            vec_push(&context->observations, observation);
    }
    if (!context->observations.count)
        return;
    struct scoped_estimate scoped = {.ip = context->site->ip, .pid = block->key.pid};
    estimate_pattern(context, &scoped.estimate);
    estimate_latency(context, &scoped.estimate);
    struct interval own_times = context->phase.scope[AXIS_TIME];
    scoped.scope[AXIS_TIME] =
        (struct interval){MAX(times.first, own_times.first), MIN(times.last, own_times.last)};
    scoped.scope[AXIS_THREAD] = context->phase.scope[AXIS_THREAD];
    scoped.scope[AXIS_ADDRESS] = estimate_footprint(context, &scoped.estimate);
    if (scoped.estimate.method || scoped.estimate.pattern || scoped.estimate.footprint)
        vec_push(&out->all, scoped);
}

static void conclude_range(struct block_context *block, const struct site *site,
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
    SCOPED(phases) phases = phases_find(whole, points.items, points.count);
    VEC_FOR(phase, &phases.all) {
        SCOPED(phase_context) context = {block, site, .phase = *phase};
        conclude_phase(&context, times, out);
    }
}

static void conclude_site(struct block_context *block, const struct site *site,
                          struct estimates *out)
{
    SCOPED(address_ranges) ranges = objects_divide(block->log, site);
    VEC_FOR(range, &ranges.all)
        conclude_range(block, site, *range, out);
}

void conclude_estimates(const struct sample_log *log, struct estimates *out)
{
    TABLE_FOR(struct hot_block, block, &log->blocks) {
        if (!block->observations.count)
            continue;
        SCOPED(block_context)
        context = {log, block, TABLE_OF(struct thread_entry), TABLE_OF(struct loop_callers)};
        VEC_FOR(site, &block->sites) {
            VEC_FOR(own, &site->samples)
                table_insert(&context.threads, &log->samples.items[own->index].tid, NULL);
        }
        VEC_FOR(site, &block->sites)
            conclude_site(&context, site, out);
    }
}
