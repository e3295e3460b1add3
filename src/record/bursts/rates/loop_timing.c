#include "record/bursts/rates/loop_timing.h"

#include "record/bursts/rates/counter.h"

/* The pauses between three readings. They differ, so that a counter which starts again is very
 * unlikely to seem steady. A chain's are shorter, as each of its links must be followed. */
#define FIRST_PAUSE_PART 8
#define CHAIN_PAUSE_NS 100000
/* The part of the time that the readings themselves may have added, by slowing a loop inside. */
#define MOST_SLOWED 0.15
#define MAX_SPEED_CHANGE 1.6
/* A variable that is read in an inner loop is up to a step behind, so it must take this many. */
#define FEWEST_INEXACT_STEPS 5
#define LONGEST_PAUSE_NS (8 * NS_PER_MS)

#define TIMED_ITERATIONS 10
/* Code runs slower just after a trap. Beside this many traps' time, that is little. */
#define LEAST_TIMED_TRAPS 1.0

struct stretch {
    double iterations, ns; /* the first is negative if the variable did not advance */
};

static bool read_after(struct counter *counter, uint64_t pause_ns, struct counter_state *state)
{
    burst_pause(counter->target, pause_ns);
    return counter_read(counter, ITERATION_TIMEOUT_NS, state);
}

static struct stretch stretch_between(struct counter *counter, const struct counter_state *from,
                                      const struct counter_state *to)
{
    double lost_ns = burst_one_hit_ns(counter->target);
    return (struct stretch){(double)counter_distance(counter, from->position, to->position,
                                                     !counter->plan->is_read_further_in),
                            (double)(to->time - from->time) - lost_ns};
}

/* The first stretch grows until its iterations are many enough. */
static bool read_first_stretch(struct counter *counter, struct counter_state states[2],
                               uint64_t *pause_ns)
{
    while (read_after(counter, *pause_ns, &states[1])) {
        if (!counter->plan->is_read_further_in)
            return true;
        struct stretch so_far = stretch_between(counter, &states[0], &states[1]);
        if (so_far.iterations >= FEWEST_INEXACT_STEPS)
            return true;
        double wanted_ns =
            MAX(so_far.ns, 0) * (FEWEST_INEXACT_STEPS + 1) / (so_far.iterations + 0.5);
        if (so_far.iterations < 0 || wanted_ns > LONGEST_PAUSE_NS)
            break;
        *pause_ns = (uint64_t)wanted_ns;
    }
    return false;
}

enum rate_outcome loop_time_by_progress(struct burst_target *target, struct loaded_loop loop,
                                        uint64_t span_ns, double *per_ns)
{
    SCOPED(counter) counter = {0};
    struct counter_state states[3];
    if (!counter_start(&counter, target, loop.plan, loop.bias, ITERATION_TIMEOUT_NS))
        return target->hits.count ? RATE_FAILED : RATE_UNTRIED;
    if (!counter_read(&counter, ITERATION_TIMEOUT_NS, &states[0]))
        return RATE_UNTRIED;
    bool is_chain = loop.plan->induction.kind == INDUCTION_CHAIN;
    span_ns = is_chain ? CHAIN_PAUSE_NS : span_ns;
    double slowed_ns = target->slowed_ns;
    uint64_t pause_ns = span_ns / FIRST_PAUSE_PART;
    if (!read_first_stretch(&counter, states, &pause_ns) ||
        !read_after(&counter, 2 * pause_ns + span_ns, &states[2]))
        return RATE_FAILED;
    struct stretch first = stretch_between(&counter, &states[0], &states[1]);
    struct stretch second =
        first.iterations < 1 ? first : stretch_between(&counter, &states[1], &states[2]);
    if (second.iterations < 1 || MIN(first.ns, second.ns) < target->trap_ns ||
        target->slowed_ns - slowed_ns > MOST_SLOWED * (first.ns + second.ns))
        return RATE_FAILED;
    double change = second.iterations / second.ns / (first.iterations / first.ns);
    *per_ns = (first.iterations + second.iterations) / (first.ns + second.ns);
    return change < MAX_SPEED_CHANGE && change > 1 / MAX_SPEED_CHANGE ? RATE_MEASURED : RATE_FAILED;
}

enum rate_outcome loop_time_by_intervals(struct burst_target *target, struct loaded_loop loop,
                                         double *per_ns)
{
    if (!loop.plan->entry)
        return RATE_FAILED;
    const struct breakpoint breakpoints[] = {
        {loop.plan->iteration + loop.bias, TIMED_ITERATIONS + 1, HIT_TIME, true},
        {loop.plan->entry->address + loop.bias, TIMED_ITERATIONS, HIT_TIME, true}};
    if (burst_slowed_share(target, breakpoints[0].address) > 0 ||
        burst_slowed_share(target, breakpoints[1].address) > 0)
        return RATE_FAILED;
    if (!burst_run(target, breakpoints, COUNT_OF(breakpoints), ITERATION_TIMEOUT_NS))
        return RATE_UNTRIED;
    double ns = 0, count = 0;
    for (const struct hit *hit = target->hits.items; hit < vec_last(&target->hits) && !hit->is_last;
         hit++) {
        if (!hit[0].breakpoint && !hit[1].breakpoint) {
            ns += (double)(hit[1].time - hit[0].time) - target->trap_ns;
            count++;
        }
    }
    *per_ns = count / MAX(ns, 1);
    bool is_enough = 2 * count >= (double)target->hits.count && count > 1;
    return is_enough && ns >= count * LEAST_TIMED_TRAPS * target->trap_ns ? RATE_MEASURED
                                                                          : RATE_FAILED;
}
