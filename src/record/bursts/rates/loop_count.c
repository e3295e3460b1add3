#include "record/bursts/rates/loop_count.h"

#include "record/bursts/rates/counter.h"

#define COUNTING_TRAPS 48
#define MAX_COUNTING_TRAPS 640
#define MAX_COUNTED_ITERATIONS 24
#define COUNTING_NS (3.0 * NS_PER_MS)
#define SLOWED_COUNTING_NS 40000.0
#define LONGEST_SLOWED_ITERATION_NS (2.0 * NS_PER_MS)
#define RESTART_MATTERS_NS 10000.0
#define TOO_SLOW_MARGIN 1.2
#define FEWEST_INEXACT_ITERATIONS 16
#define CONTIGUOUS_RUNS 6
#define SHORT_RUNS_NS 300000

/** The executions of one instruction in whole iterations of a loop further out. */
struct count {
    uint64_t ip;
    unsigned on_restart;     /* the breakpoint at the outer loop's entry, if there is one */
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
    ON_ENTRY,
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

static bool enters_loop(const struct loop_plan *plan, const struct hit *hit)
{
    return plan->entry->flow != FLOW_BRANCH ||
           plan->function->graph.arch->branch_agrees(plan->entry, plan->is_entry_taken,
                                                     &hit->registers);
}

static void count_hit(struct count *count, const struct hit *hit)
{
    const struct loop_plan *plan = count->counter ? count->counter->plan : NULL;
    count->pending.traps++;
    if (!plan) {
        count->pending.executions++;
    } else if (hit->breakpoint != ON_ENTRY) {
        count_exit(count, hit);
    } else if (enters_loop(plan, hit)) {
        count->has_failed |= count->entry != NULL; /* by recursion, or a jump out of the loop */
        count->entry = hit;
    }
}

/* Returns whether an inner breakpoint ran out of hits. An exit may be the very instruction that
 * ends the outer iteration, and then its hit comes second. */
static bool count_hits(struct count *count, const struct burst_target *target)
{
    double iterations = -1;
    bool is_at_end = false, is_between_runs = false;
    VEC_FOR(hit, &target->hits) {
        if (hit->breakpoint == ON_ITERATION) {
            is_at_end = !is_between_runs && ++iterations > 0;
            iterations = MAX(iterations, 0);
            is_between_runs = false;
        } else if (hit->is_last) {
            return true;
        } else if (hit->breakpoint == count->on_restart) {
            count->pending = count->sums;
            is_between_runs = true;
        } else if (iterations >= 0 && !is_between_runs) {
            count_hit(count, hit);
        }
        if (is_at_end && !count->entry) {
            count->iterations = iterations;
            count->sums = count->pending;
            is_at_end = false;
        }
    }
    return false;
}

/* Returns how many, with no limits yet. */
static size_t place_breakpoints(const struct count_request *request, struct count *count,
                                struct breakpoint breakpoints[MAX_BREAKPOINTS])
{
    const struct loop_plan *outer = request->outer.plan, *own = request->own.plan;
    size_t used = 0;
    breakpoints[used++] =
        (struct breakpoint){outer->iteration + request->outer.bias, 0, HIT_TIME, true};
    if (!count->counter)
        breakpoints[used++] = (struct breakpoint){request->ip, 0, HIT_TIME, true};
    for (unsigned i = 0; count->counter && i <= own->exit_count; i++) {
        const struct reading *reading = i ? &own->exits[i - 1].reading : &own->initial;
        breakpoints[used++] =
            (struct breakpoint){reading->address + request->own.bias, 0, reading->contents, true};
    }
    /* Among many iterations, one that is not whole does not matter. */
    if (request->is_outer_timed && outer->entry && used < MAX_BREAKPOINTS &&
        request->outer_per_ns * RESTART_MATTERS_NS < 1) {
        count->on_restart = (unsigned)used;
        breakpoints[used++] =
            (struct breakpoint){outer->entry->address + request->outer.bias, 0, HIT_TIME, true};
    }
    return used;
}

static bool run_counting_burst(struct burst_target *target, const struct count_request *request,
                               struct count *count, double traps)
{
    struct breakpoint breakpoints[MAX_BREAKPOINTS];
    size_t used = place_breakpoints(request, count, breakpoints);
    bool slows = false;
    for (size_t i = 0; i < used; i++)
        slows |= burst_slowed_share(target, breakpoints[i].address) > 0;
    if (slows && request->outer_per_ns * LONGEST_SLOWED_ITERATION_NS < 1)
        return false;
    double iterations = MIN(COUNTING_TRAPS / (traps + 1),
                            (slows ? SLOWED_COUNTING_NS : COUNTING_NS) * request->outer_per_ns);
    iterations = MIN(MAX(iterations, slows ? 1 : 2), MAX_COUNTED_ITERATIONS);
    double limit = MIN(3 * (traps + 1) * (iterations + 1), MAX_COUNTING_TRAPS);
    if (count->counter)
        limit = MIN(limit / 2, MAX_HITS_WITH_STATE / (request->own.plan->exit_count + 1.0));
    for (size_t i = 0; i < used; i++)
        breakpoints[i].limit = (uint32_t)(i == ON_ITERATION ? iterations + 1 : limit);
    return burst_run(target, breakpoints, used, ITERATION_TIMEOUT_NS);
}

enum rate_outcome loop_count_executions(struct burst_target *target,
                                        const struct count_request *request,
                                        struct count_history *history, double *executions)
{
    if (request->outer_per_ns < history->too_slow_per_ns)
        return RATE_UNTRIED;
    struct loaded_loop own = request->own;
    SCOPED(counter) counter = {0};
    struct count count = {.ip = request->ip};
    if (own.plan && own.plan->exit_count && !history->is_short &&
        counter_start(&counter, target, own.plan, own.bias, ITERATION_TIMEOUT_NS))
        count.counter = &counter;
    double expected = history->traps ? history->traps : COUNTING_TRAPS / 4.0;
    double slowed_ns = target->slowed_ns;
    bool has_overflowed =
        run_counting_burst(target, request, &count, expected) && count_hits(&count, target);
    if (!count.iterations) {
        history->traps = has_overflowed ? 4 * (expected + 1) : expected;
        history->is_short &= !has_overflowed;
        if (!has_overflowed && target->slowed_ns > slowed_ns + NS_PER_MS && !target->returned_at)
            history->too_slow_per_ns = TOO_SLOW_MARGIN * request->outer_per_ns;
        return has_overflowed ? RATE_FAILED : RATE_UNTRIED;
    }
    /* Here the time in which the loop did its usual work is known. */
    double lost_ns = (double)vec_last(&target->hits)->time - (double)target->armed_at -
                     (double)target->hits.count * target->trap_ns -
                     count.iterations / request->outer_per_ns;
    target->slowed_ns = MIN(target->slowed_ns, slowed_ns + MAX(lost_ns, 0));
    history->traps = (expected + 3 * count.sums.traps / count.iterations) / 4;
    history->is_short |= count.has_failed ||
                         (count.is_inexact &&
                          count.sums.executions < FEWEST_INEXACT_ITERATIONS * count.sums.entries);
    *executions = count.sums.executions / count.iterations;
    return count.counter && history->is_short ? RATE_FAILED : RATE_MEASURED;
}

bool loop_runs_are_contiguous(struct burst_target *target, struct loaded_loop loop)
{
    const struct loop_plan *plan = loop.plan;
    const struct loop_exit *exit = &plan->exits[0];
    SCOPED(counter) counter = {0};
    if (plan->exit_count != 1 || exit->is_bound || plan->induction.kind != INDUCTION_COUNTER ||
        !counter_start(&counter, target, plan, loop.bias, ITERATION_TIMEOUT_NS))
        return false;
    const struct breakpoint breakpoints[] = {
        {plan->initial.address + loop.bias, CONTIGUOUS_RUNS + 1, plan->initial.contents, true},
        {exit->reading.address + loop.bias, 8 * CONTIGUOUS_RUNS, exit->reading.contents, true}};
    burst_run(target, breakpoints, COUNT_OF(breakpoints), SHORT_RUNS_NS);
    struct read_value last = {0};
    unsigned contiguous = 0;
    bool is_inside = false;
    VEC_FOR(hit, &target->hits) {
        if (hit->breakpoint && is_inside) {
            last = counter_position(&counter, &exit->reading, hit);
            is_inside = false;
        } else if (!hit->breakpoint && enters_loop(plan, hit)) {
            struct read_value first = counter_position(&counter, &plan->initial, hit);
            if (last.bits && counter_distance(&counter, last, first, 0) != 0)
                return false;
            contiguous += last.bits != 0;
            is_inside = true;
        }
    }
    return 3 * contiguous >= 2 * CONTIGUOUS_RUNS;
}
