#include "record/bursts/estimates/latency.h"

#include <math.h>

/* An observation stands for the time that is nearer to it than to any other, up to this. */
#define REACH_NS (700 * NS_PER_MS)
#define MAX_RELATIVE_ERROR 0.35
#define FEWEST_SAMPLES 2
/* Of the logarithms of loops' rates. Beyond it they are of several behaviours, not told apart. */
#define MAX_SPREAD 1.5
#define FEWEST_LOOP_RATES 2
#define FEWEST_THREAD_RATES 7
#define MOST_CUT_SHORT 0.15
/* The kernel counts CPU time in hundredths of a second. */
#define CPU_TIME_REACH_NS (100 * NS_PER_MS)
#define FEWEST_CPU_TICKS 8

/** A thread that has samples in the block. */
struct thread_entry {
    uint32_t key;
    uint64_t address; /* that the site last accessed in it */
};

/** By logged callers: whether they hold the loop. */
struct loop_callers {
    struct loaded_loop key;
    bool *is_inside;
};

struct block_evidence block_evidence_make(const struct sample_log *log,
                                          const struct hot_block *block)
{
    struct block_evidence evidence = {log, block, false, TABLE_OF(struct thread_entry),
                                      TABLE_OF(struct loop_callers)};
    VEC_FOR(site, &block->sites) {
        VEC_FOR(own, &site->samples)
            table_insert(&evidence.threads, &log->samples.items[own->index].tid, NULL);
    }
    int balance = 0;
    VEC_FOR(observation, &block->observations) {
        if (observation->outcome == RATE_MEASURED)
            balance += observation->rate.loop.plan ? -1 : 1;
    }
    evidence.is_by_windows = balance > 0;
    return evidence;
}

void block_evidence_clear(struct block_evidence *evidence)
{
    TABLE_FOR(struct loop_callers, loop, &evidence->loops)
        free(loop->is_inside);
    table_clear(&evidence->loops);
    table_clear(&evidence->threads);
}

static const bool *callers_inside(struct block_evidence *evidence, struct loaded_loop loop)
{
    const struct sample_log *log = evidence->log;
    struct loop_callers *known = table_insert(&evidence->loops, &loop, NULL);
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

void phase_evidence_clear(struct phase_evidence *evidence)
{
    vec_clear(&evidence->observations);
}

struct interval phase_evidence_time_around(const struct phase_evidence *evidence, size_t index)
{
    const struct observation *const *own = &evidence->observations.items[index];
    uint64_t time = own[0]->time;
    uint64_t before = index ? (time - own[-1]->time) / 2 : UINT64_MAX;
    uint64_t after = index + 1 < evidence->observations.count ? (own[1]->time - time) / 2 : before;
    before = MIN(index ? before : after, REACH_NS);
    struct interval scope = evidence->phase.scope[AXIS_TIME];
    return (struct interval){MAX(time - MIN(before, time), scope.first),
                             MIN(time + MIN(after, REACH_NS), scope.last)};
}

struct sample_counts {
    double at_site, in_block;
    double in_loop, in_both; /* the loop that a rate is for */
};

/* A sample elsewhere is taken to be for the data that its thread last accessed at the site. */
static struct sample_counts count_samples(struct phase_evidence *evidence, struct loaded_loop loop,
                                          struct interval times)
{
    const struct sample_log *log = evidence->block->log;
    const struct site *site = evidence->site;
    const bool *is_inside = callers_inside(evidence->block, loop);
    struct range code = hot_block_code(evidence->block->block);
    struct sample_counts counts = {0};
    size_t i = vec_count_below(&log->samples, times.first), next = site_first_sample_from(site, i);
    for (; i < log->samples.count && log->samples.items[i].time < times.last; i++) {
        const struct logged_sample *sample = &log->samples.items[i];
        struct thread_entry *thread = table_find(&evidence->block->threads, &sample->tid);
        bool is_at_site = next < site->samples.count && site->samples.items[next].index == i;
        if (!thread)
            continue;
        if (is_at_site)
            thread->address = site->samples.items[next++].address;
        if (!phase_has(&evidence->phase, (uint64_t[]){sample->time, sample->tid, thread->address}))
            continue;
        bool is_in_block = sample->pc >= code.start && sample->pc < code.end;
        bool is_in_loop = !loop.plan || is_inside[sample->callers] ||
                          loop_plan_contains(loop.plan, sample->pc - loop.bias);
        counts.at_site += is_at_site;
        counts.in_block += is_in_block;
        counts.in_loop += is_in_loop;
        counts.in_both += is_in_block && is_in_loop;
    }
    return counts;
}

/* The part of the threads' CPU time that their samples stand for. */
static double sampled_share(const struct phase_evidence *evidence, struct interval times)
{
    const struct sample_log *log = evidence->block->log;
    double user = 0, total = 0;
    for (size_t i =
             vec_count_below(&log->cpu_times, times.first - MIN(times.first, CPU_TIME_REACH_NS));
         i < log->cpu_times.count && log->cpu_times.items[i].time <= times.last + CPU_TIME_REACH_NS;
         i++) {
        const struct cpu_times *cpu = &log->cpu_times.items[i];
        if (table_find(&evidence->block->threads, &cpu->tid) &&
            interval_has(evidence->phase.scope[AXIS_THREAD], cpu->tid)) {
            user += (double)cpu->user;
            total += (double)cpu->total;
        }
    }
    return total < FEWEST_CPU_TICKS ? 1 : MAX(user, 1) / total;
}

/** Sums over pairs, for the ratio of their totals. */
struct ratio {
    double count, x, y, xx, xy, yy;
};

static void ratio_add(struct ratio *ratio, double x, double y)
{
    *ratio = (struct ratio){ratio->count + 1,  ratio->x + x,      ratio->y + y,
                            ratio->xx + x * x, ratio->xy + x * y, ratio->yy + y * y};
}

/* Of y / x, as a part of its square. */
static double ratio_variance(const struct ratio *ratio)
{
    double slope = ratio->y / ratio->x;
    double residuals = ratio->yy - 2 * slope * ratio->xy + slope * slope * ratio->xx;
    return residuals * ratio->count / (ratio->count - 1) / (ratio->y * ratio->y);
}

/** Executions are in units that make a sample one nanosecond. */
struct sums {
    struct ratio by_loop, by_block; /* executions against samples there */
    struct ratio logs;              /* of loops' rates, in x */
    double in_block;                /* inside the loops or not */
    unsigned loop_failures, thread_failures, cut_short, by_method[LATENCY_METHOD_COUNT];
};

static struct sums sum_observations(struct phase_evidence *evidence)
{
    struct sums sums = {0};
    for (size_t i = 0; i < evidence->observations.count; i++) {
        const struct observation *observation = evidence->observations.items[i];
        const struct rate *rate = &observation->rate;
        sums.cut_short += rate->is_cut_short;
        if (observation->outcome == RATE_FAILED)
            ++*(rate->loop.plan ? &sums.loop_failures : &sums.thread_failures);
        if (observation->outcome != RATE_MEASURED)
            continue;
        struct interval times = phase_evidence_time_around(evidence, i);
        struct sample_counts counts = count_samples(evidence, rate->loop, times);
        double share = observation->includes_kernel ? sampled_share(evidence, times) : 1;
        double executions = rate->per_ns * counts.in_loop / share;
        ratio_add(&sums.by_loop, counts.in_loop, executions);
        ratio_add(&sums.by_block, counts.in_both, executions);
        if (rate->loop.plan && rate->per_ns > 0)
            ratio_add(&sums.logs, log(rate->per_ns), 0);
        sums.in_block += counts.in_block;
        sums.by_method[rate->method]++;
    }
    return sums;
}

/* Where most measurements fail, the rest may be the unusual ones. And the figure is for the block's
 * samples inside the timed loops, so those must be most. */
static bool is_representative(const struct sums *sums, bool is_by_windows)
{
    double rates = sums->by_loop.count, logs = MAX(sums->logs.count, 1),
           mean_log = sums->logs.x / logs;
    return rates >= (is_by_windows ? FEWEST_THREAD_RATES : FEWEST_LOOP_RATES) &&
           rates >= (is_by_windows ? sums->thread_failures : sums->loop_failures) &&
           sums->cut_short <= MOST_CUT_SHORT * rates && sums->by_loop.y > 0 &&
           2 * sums->by_block.x > sums->in_block &&
           sums->logs.xx / logs - mean_log * mean_log <= MAX_SPREAD * MAX_SPREAD;
}

/* Executions vary with the time in the loop and with the block's own samples; the closer tie
 * counts. To carry them over to the time without observations adds the chance in those samples. */
static double relative_error(const struct sums *sums, double all_in_block)
{
    double by_loop = ratio_variance(&sums->by_loop) + 1 / sums->by_loop.x +
                     MAX(1 / sums->in_block - 1 / all_in_block, 0);
    return sqrt(MIN(by_loop, MAX(ratio_variance(&sums->by_block), 1 / sums->by_block.x)));
}

void latency_estimate(struct phase_evidence *evidence, struct estimate *estimate)
{
    struct sums sums = sum_observations(evidence);
    if (!is_representative(&sums, evidence->block->is_by_windows))
        return;
    struct sample_counts all =
        count_samples(evidence, (struct loaded_loop){0}, evidence->phase.scope[AXIS_TIME]);
    if (all.at_site < FEWEST_SAMPLES || relative_error(&sums, all.in_block) > MAX_RELATIVE_ERROR)
        return;
    estimate->latency_ns = sums.by_block.x / sums.by_block.y * all.at_site / all.in_block;
    for (enum latency_method method = 0; method < LATENCY_METHOD_COUNT; method++) {
        if (sums.by_method[method] > sums.by_method[estimate->method])
            estimate->method = method;
    }
}
