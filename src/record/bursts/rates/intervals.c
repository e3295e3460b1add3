#include "record/bursts/rates/intervals.h"

#include <math.h>

#define WINDOW_NS 300000
#define TIMED_HITS 10
#define TRAP_TIMING_HITS 3
/* After a trap, an interval of t is longer by this times sqrt(t * trap), if all its code is spread
 * out: the lines that it finds cold grow with the root of the time. Fitted on Zen 3 to CPython and
 * sqlite3, and off by about half for any one instruction. */
#define COLD_START 0.38
#define COLD_START_ERROR 0.5
#define LONGEST_STEP 4096
#define COUNTED_PAUSE_NS 150000
#define MAX_SPEED_CHANGE 1.6
/* The shortest mean interval that is timed, in traps, and the most that a cold start may add. */
#define LEAST_INTERVAL 0.08
#define MOST_ADDED 1.3
/* Arming takes so long that a shorter wait for the first hit cannot be seen. */
#define UNSEEN_WAIT_TRAPS 1.5

static void run_pair(struct burst_target *target, struct instruction_pair code, uint32_t hits)
{
    const struct breakpoint breakpoints[] = {{code.next, hits, HIT_REGISTERS, true},
                                             {code.ip, hits + 1, HIT_REGISTERS, false}};
    burst_run(target, breakpoints, COUNT_OF(breakpoints), WINDOW_NS);
}

/* Of the pair of hits that starts at the index; infinite if none does. */
static double trap_at(const struct burst_target *target, size_t index)
{
    const struct hit *hit = target->hits.items + index;
    bool is_pair = index + 1 < target->hits.count && hit[0].breakpoint && !hit[1].breakpoint;
    return is_pair ? (double)(hit[1].time - hit[0].time) : INFINITY;
}

/* The first traps of a burst are slow, and so is one that an interrupt joins. */
double intervals_time_trap(struct burst_target *target, struct instruction_pair code)
{
    run_pair(target, code, TRAP_TIMING_HITS);
    double least = INFINITY;
    for (size_t i = 0; i < target->hits.count; i++)
        least = MIN(least, trap_at(target, i));
    return isfinite(least) ? least : 0;
}

struct sums {
    double executions, intervals;
    double ns, squares, traps_ns;
    bool has_ended; /* by its last hit, and not by the time */
};

static struct sums sum_intervals(const struct burst_target *target)
{
    struct sums sums = {0};
    double longest = 0;
    for (size_t i = 0; i < target->hits.count; i++) {
        const struct hit *hit = target->hits.items + i;
        sums.executions += hit->breakpoint != 0;
        sums.has_ended |= hit->is_last;
        if (i < 2 || !isfinite(trap_at(target, i)) || !isfinite(trap_at(target, i - 2)))
            continue;
        double trap_ns = MIN(trap_at(target, i), trap_at(target, i - 2));
        double ns = MAX((double)(hit[0].time - hit[-1].time) - trap_ns, 0);
        /* The first interval includes what the kernel's own cold start took. */
        if (sums.executions == 2)
            continue;
        sums.intervals++;
        sums.ns += ns;
        sums.squares += ns * ns;
        sums.traps_ns += trap_ns;
        longest = MAX(longest, ns);
    }
    /* Traps draw the window out, so an interrupt falls in it far more often than in as much of the
     * program's own time. */
    if (longest > target->trap_ns && longest > 2 * (sums.ns - longest) && sums.intervals > 1) {
        sums.traps_ns -= sums.traps_ns / sums.intervals;
        sums.intervals--;
        sums.ns -= longest;
        sums.squares -= longest * longest;
    }
    return sums;
}

/** A register that steps evenly from one execution to the next. */
struct counting_register {
    unsigned number;
    int64_t step; /* 0 if there is none */
};

static int64_t step_of_register(const struct burst_target *target, unsigned number)
{
    const struct hit *last = NULL;
    int64_t common = 0;
    VEC_FOR(hit, &target->hits) {
        if (!hit->breakpoint)
            continue;
        int64_t step =
            last ? (int64_t)(hit->registers.values[number] - last->registers.values[number]) : 0;
        if (last && (!step || (common && step != common)))
            return 0;
        common = step;
        last = hit;
    }
    return common;
}

/* An index is likelier to go on as it does than a pointer into memory that is being handed out. */
static struct counting_register find_counting_register(const struct burst_target *target)
{
    struct counting_register best = {0};
    uint64_t candidates = target->arch->general_registers & ~REGISTER_BIT(target->arch->sp);
    for (; candidates; candidates &= candidates - 1) {
        unsigned number = (unsigned)__builtin_ctzll(candidates);
        int64_t step = step_of_register(target, number);
        if (step && step >= -LONGEST_STEP && step <= LONGEST_STEP &&
            (!best.step || llabs(step) < llabs(best.step)))
            best = (struct counting_register){number, step};
    }
    return best;
}

/* Returns the untrapped interval, or 0 if the register does not go on steadily. */
static double time_by_register(struct burst_target *target, uint64_t ip,
                               struct counting_register counter)
{
    uint64_t values[3], times[3];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (i)
            burst_pause(target, i == 1 ? COUNTED_PAUSE_NS / 4 : COUNTED_PAUSE_NS);
        if (!burst_run(target, &(struct breakpoint){ip, 1, HIT_REGISTERS, true}, 1, WINDOW_NS))
            return 0;
        values[i] = target->hits.items[0].registers.values[counter.number];
        times[i] = target->hits.items[0].time;
    }
    double steps[2], ns[2];
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        steps[i] = (double)(int64_t)(values[i + 1] - values[i]) / (double)counter.step;
        ns[i] = (double)(times[i + 1] - times[i]) - burst_one_hit_ns(target);
        if (steps[i] < 1 || ns[i] <= 0 || target->returned_at)
            return 0;
    }
    double change = steps[1] / ns[1] / (steps[0] / ns[0]);
    return change < MAX_SPEED_CHANGE && change > 1 / MAX_SPEED_CHANGE
               ? (ns[0] + ns[1]) / (steps[0] + steps[1])
               : 0;
}

/* Keeps the hits for the caller. */
static double time_untrapped(struct burst_target *target, uint64_t ip)
{
    struct counting_register counter = find_counting_register(target);
    if (!counter.step)
        return 0;
    __typeof__(target->hits) hits = target->hits;
    target->hits = (__typeof__(hits)){0};
    double ns = time_by_register(target, ip, counter);
    vec_clear(&target->hits);
    target->hits = hits;
    return ns;
}

/* Solves trapped = t + factor * sqrt(t) for t. */
static double without_cold_start(double trapped_ns, double factor)
{
    double root = (sqrt(factor * factor + 4 * trapped_ns) - factor) / 2;
    return root * root;
}

static struct intervals time_steady(struct burst_target *target, uint64_t ip, struct sums sums)
{
    double mean = sums.ns / sums.intervals, trap_ns = sums.traps_ns / sums.intervals;
    double deviation = sqrt(MAX(sums.squares / sums.intervals - mean * mean, 0));
    double untrapped_ns = time_untrapped(target, ip);
    /* A register that starts again may seem steady by chance, and then seems slow. */
    if (untrapped_ns > 0 && untrapped_ns < 2 * mean)
        return (struct intervals){INTERVALS_STEADY, 1 / untrapped_ns, true,
                                  deviation / MAX(mean, 1), 0};
    double ns = without_cold_start(mean, COLD_START * target->code_spread * sqrt(trap_ns));
    if (mean < LEAST_INTERVAL * trap_ns || mean - ns > MOST_ADDED * ns)
        return (struct intervals){.verdict = INTERVALS_TOO_SHORT};
    double unevenness = deviation / mean, doubt = COLD_START_ERROR * (mean - ns) / ns;
    /* The inverse of a mean is too large, the more so the more its terms vary. */
    double excess = 1 + MIN(unevenness * unevenness, 1) / sums.intervals;
    return (struct intervals){INTERVALS_STEADY, 1 / ns / excess, false, unevenness, doubt};
}

struct intervals intervals_time(struct burst_target *target, struct instruction_pair code)
{
    if (burst_slowed_share(target, code.ip) > 0)
        return (struct intervals){.verdict = INTERVALS_TOO_SHORT};
    run_pair(target, code, TIMED_HITS);
    struct sums sums = sum_intervals(target);
    double window_ns = (double)target->ended_at - (double)target->armed_at;
    double untrapped_ns = window_ns - (double)target->hits.count * target->trap_ns;
    if (target->refusal || target->returned_at)
        return (struct intervals){0};
    if (!sums.has_ended && sums.intervals < TIMED_HITS / 2.0 && untrapped_ns > window_ns / 4)
        return (struct intervals){INTERVALS_SPARSE, .per_ns = sums.executions / untrapped_ns};
    if (sums.intervals < TIMED_HITS / 2.0)
        return (struct intervals){0};
    double wait_ns = (double)target->hits.items[0].time - (double)target->armed_at;
    bool began_late = wait_ns > sums.ns + UNSEEN_WAIT_TRAPS * target->trap_ns;
    struct intervals steady = time_steady(target, code.ip, sums);
    bool was_elsewhere = began_late && steady.verdict == INTERVALS_STEADY && !steady.is_counted;
    return was_elsewhere ? (struct intervals){.verdict = INTERVALS_SPARSE} : steady;
}
