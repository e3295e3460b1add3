#include "record/bursts/loop_rate.h"

#include "base/clock.h"
#include "record/bursts/counter.h"

#define TIMEOUT_NS (25 * NS_PER_MS)

/* The pauses between three readings. They differ, so that a counter which starts again is very
 * unlikely to seem steady. A chain's are shorter, as each of its links must be followed. */
#define SHORT_PAUSE_NS 60000
#define LONG_PAUSE_NS 400000
#define CHAIN_PAUSE_NS 100000
#define MAX_SPEED_CHANGE 1.8
/* A loop that runs for this long can be timed by itself. */
#define LONG_LOOP_NS (3.0 * NS_PER_MS)

#define TIMED_ITERATIONS 10
/* Code runs slower just after a trap. Beside this many traps' time, that is little. */
#define LEAST_TIMED_TRAPS 1.0

#define COUNTING_TRAPS 48
#define MAX_COUNTING_TRAPS 640
#define MAX_COUNTED_ITERATIONS 24
#define COUNTING_NS (3.0 * NS_PER_MS)
#define FEWEST_INEXACT_ITERATIONS 16

struct measurement {
    struct burst_target *target;
    double trap_ns;
};

static enum rate_outcome time_by_progress(const struct measurement *measurement,
                                          struct loaded_loop loop, double *per_ns)
{
    struct burst_target *target = measurement->target;
    SCOPED(counter) counter = {0};
    struct counter_state states[3];
    if (!counter_start(&counter, target, loop.plan, loop.bias, TIMEOUT_NS))
        return target->hits.count ? RATE_FAILED : RATE_NOT_RUNNING;
    if (!counter_read(&counter, TIMEOUT_NS, &states[0]))
        return RATE_NOT_RUNNING;
    bool is_chain = loop.plan->induction.kind == INDUCTION_CHAIN;
    const uint64_t pauses[] = {is_chain ? 0 : SHORT_PAUSE_NS,
                               is_chain ? CHAIN_PAUSE_NS : LONG_PAUSE_NS};
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        burst_pause(target, pauses[i]);
        if (!counter_read(&counter, TIMEOUT_NS, &states[i + 1]))
            return RATE_FAILED;
    }
    double iterations[2], ns[2];
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        iterations[i] =
            (double)counter_distance(&counter, states[i].position, states[i + 1].position, 1);
        ns[i] = (double)(states[i + 1].time - states[i].time) -
                (1 + TRAPS_PER_EVENT) * measurement->trap_ns;
        if (iterations[i] < 1 || ns[i] < measurement->trap_ns)
            return RATE_FAILED;
    }
    double change = iterations[1] / ns[1] / (iterations[0] / ns[0]);
    *per_ns = (iterations[0] + iterations[1]) / (ns[0] + ns[1]);
    return change < MAX_SPEED_CHANGE && change > 1 / MAX_SPEED_CHANGE ? RATE_MEASURED : RATE_FAILED;
}

/* For a loop with no induction variable, whose iterations are slow enough to be trapped. */
static enum rate_outcome time_by_intervals(const struct measurement *measurement,
                                           struct loaded_loop loop, double *per_ns)
{
    struct burst_target *target = measurement->target;
    if (!loop.plan->entry)
        return RATE_FAILED;
    const struct breakpoint breakpoints[] = {
        {loop.plan->iteration + loop.bias, TIMED_ITERATIONS + 1, HIT_TIME, true},
        {loop.plan->entry->address + loop.bias, TIMED_ITERATIONS, HIT_TIME, true}};
    if (!burst_run(target, breakpoints, COUNT_OF(breakpoints), TIMEOUT_NS))
        return RATE_NOT_RUNNING;
    double ns = 0, count = 0;
    for (const struct hit *hit = target->hits.items; hit < vec_last(&target->hits) && !hit->is_last;
         hit++) {
        if (!hit[0].breakpoint && !hit[1].breakpoint) {
            ns += (double)(hit[1].time - hit[0].time) - measurement->trap_ns;
            count++;
        }
    }
    *per_ns = count / MAX(ns, 1);
    bool is_enough = 2 * count >= (double)target->hits.count && count > 1;
    return is_enough && ns >= count * LEAST_TIMED_TRAPS * measurement->trap_ns ? RATE_MEASURED
                                                                               : RATE_FAILED;
}

/** The executions of one instruction in whole iterations of a loop further out. */
struct count {
    uint64_t ip;
    struct counter *counter; /* of the instruction's own loop; NULL to trap each execution */
    const struct hit *entry; /* of that loop, while the thread is in it */
    struct count_sums {
        double executions, entries, traps;
    } sums, pending;
    double iterations;
    bool is_inexact, has_failed;
};

enum {
    ON_ITERATION,
    ON_INSTRUCTION,
    ON_ENTRY = ON_INSTRUCTION,
    ON_FIRST_EXIT,
};

static void count_exit(struct count *count, const struct hit *hit)
{
    struct counter *counter = count->counter;
    const struct loop_plan *plan = counter->plan;
    const struct loop_exit *exit = &plan->exits[hit->breakpoint - ON_FIRST_EXIT];
    const struct hit *entry = TAKE(count->entry);
    if (!entry)
        return;
    int64_t distance =
        counter_distance(counter, counter_position(counter, &plan->initial, entry),
                         counter_position(counter, &exit->reading, hit), exit->is_next);
    count->has_failed |= distance == NOT_REACHED;
    count->is_inexact |= exit->is_bound;
    count->pending.executions +=
        (double)(distance - exit->is_next +
                 loop_plan_runs_before(plan, count->ip - counter->bias, exit));
    count->pending.entries++;
}

static void count_hit(struct count *count, const struct hit *hit)
{
    const struct loop_plan *plan = count->counter ? count->counter->plan : NULL;
    count->pending.traps++;
    if (!plan) {
        count->pending.executions++;
    } else if (hit->breakpoint != ON_ENTRY) {
        count_exit(count, hit);
    } else if (plan->entry->flow != FLOW_BRANCH ||
               plan->function->graph.arch->branch_agrees(plan->entry, plan->is_entry_taken,
                                                         &hit->registers)) {
        count->has_failed |= count->entry != NULL; /* by recursion, or a jump out of the loop */
        count->entry = hit;
    }
}

/* Returns whether an inner breakpoint ran out of hits. */
static bool count_hits(struct count *count, const struct burst_target *target)
{
    bool has_started = false;
    VEC_FOR(hit, &target->hits) {
        if (hit->breakpoint != ON_ITERATION && hit->is_last)
            return true;
        if (hit->breakpoint != ON_ITERATION) {
            if (has_started)
                count_hit(count, hit);
            continue;
        }
        count->iterations += has_started;
        count->sums = count->pending;
        has_started = true;
    }
    return false;
}

static bool run_counting_burst(struct burst_target *target, const struct count *count,
                               struct loaded_loop outer, double outer_per_ns, double traps)
{
    double iterations = MIN(COUNTING_TRAPS / (traps + 1), COUNTING_NS * outer_per_ns);
    iterations = MIN(MAX(iterations, 2), MAX_COUNTED_ITERATIONS);
    uint32_t limit = (uint32_t)MIN(3 * (traps + 1) * (iterations + 1), MAX_COUNTING_TRAPS);
    struct breakpoint breakpoints[MAX_BREAKPOINTS] = {
        {outer.plan->iteration + outer.bias, (uint32_t)iterations + 1, HIT_TIME, true},
        {count->ip, limit, HIT_TIME, true}};
    if (!count->counter)
        return burst_run(target, breakpoints, ON_INSTRUCTION + 1, TIMEOUT_NS);
    const struct loop_plan *plan = count->counter->plan;
    for (unsigned i = 0; i <= plan->exit_count; i++) {
        const struct reading *reading = i ? &plan->exits[i - 1].reading : &plan->initial;
        breakpoints[ON_ENTRY + i] = (struct breakpoint){
            reading->address + count->counter->bias,
            MIN(limit / 2, MAX_HITS_WITH_STATE / (plan->exit_count + 1)), reading->contents, true};
    }
    return burst_run(target, breakpoints, ON_FIRST_EXIT + plan->exit_count, TIMEOUT_NS);
}

/* Executions of `ip` for each iteration of `outer`, or 0. It runs once in each iteration of `own`,
 * if that has a plan; the values at that loop's entry and exit then stand in for its traps. */
static double count_per_iteration(struct burst_target *target, uint64_t ip, struct loaded_loop own,
                                  struct loaded_loop outer, double outer_per_ns,
                                  struct count_history *history, bool *has_failed)
{
    SCOPED(counter) counter = {0};
    struct count count = {.ip = ip};
    if (own.plan && own.plan->exit_count && !history->is_short &&
        counter_start(&counter, target, own.plan, own.bias, TIMEOUT_NS))
        count.counter = &counter;
    double expected = history->traps ? history->traps : COUNTING_TRAPS / 4.0;
    bool has_overflowed = run_counting_burst(target, &count, outer, outer_per_ns, expected) &&
                          count_hits(&count, target);
    if (!count.iterations) {
        history->traps = has_overflowed ? 4 * (expected + 1) : expected;
        history->is_short &= !has_overflowed;
        *has_failed = true;
        return 0;
    }
    history->traps = (expected + 3 * count.sums.traps / count.iterations) / 4;
    history->is_short |= count.has_failed ||
                         (count.is_inexact &&
                          count.sums.executions < FEWEST_INEXACT_ITERATIONS * count.sums.entries);
    *has_failed |= count.counter && history->is_short;
    return count.sums.executions / count.iterations;
}

static bool is_own_loop(const struct loop_nest *nest)
{
    return loop_plan_always_runs(nest->loops[0].plan, nest->ip - nest->loops[0].bias);
}

/* From the rate of the timed loop's iterations to that of the instruction. */
static enum rate_outcome count_inward(struct burst_target *target, const struct loop_nest *nest,
                                      struct nest_history *history, struct rate *rate)
{
    bool has_failed = false;
    unsigned timed = history->timed_level;
    for (unsigned level = timed + 1; level-- > is_own_loop(nest) && rate->per_ns > 0;) {
        struct loaded_loop own = level ? nest->loops[level - 1] : (struct loaded_loop){0};
        bool is_last = level == is_own_loop(nest);
        double outer_per_ns = rate->per_ns;
        rate->per_ns *= count_per_iteration(
            target, is_last ? nest->ip : own.plan->iteration + own.bias, own, nest->loops[level],
            outer_per_ns, &history->counts[level], &has_failed);
        rate->method = LATENCY_RATIO;
        if (level && level == timed && outer_per_ns * LONG_LOOP_NS < 1)
            history->timed_level--;
    }
    return has_failed ? RATE_FAILED : RATE_MEASURED;
}

static enum rate_outcome time_loop(const struct measurement *measurement, struct loaded_loop loop,
                                   struct rate *rate)
{
    bool has_induction = loop.plan->current.address != 0;
    *rate =
        (struct rate){.loop = loop, .method = has_induction ? LATENCY_PROGRESS : LATENCY_INTERVAL};
    return (has_induction ? time_by_progress : time_by_intervals)(measurement, loop, &rate->per_ns);
}

enum rate_outcome loop_rate_measure(struct burst_target *target, const struct loop_nest *nest,
                                    double trap_ns, struct nest_history *history, struct rate *out)
{
    struct measurement measurement = {target, trap_ns};
    unsigned first = history->timed_level < nest->depth ? history->timed_level : 0;
    history->timed_level = 0;
    for (unsigned level = first; level < nest->depth; level++) {
        enum rate_outcome outcome = time_loop(&measurement, nest->loops[level], out);
        if (outcome == RATE_NOT_RUNNING)
            return level == first ? RATE_NOT_RUNNING : RATE_FAILED;
        if (outcome == RATE_MEASURED) {
            history->timed_level = level;
            return count_inward(target, nest, history, out);
        }
    }
    return RATE_FAILED;
}
