#include "record/bursts/rates/loop_rate.h"

#include "record/bursts/rates/loop_timing.h"

/* A loop that is entered again within this time is too short to be timed by itself. */
#define SHORT_LOOP_NS 120000
#define SLOWED_SHORT_LOOP_NS 30000
/* A loop that has failed so often in a row is tried only now and then. */
#define MAX_FAILURES 2
#define PROGRESS_TRIES 4
#define SHORTEST_SPAN_NS 120000
#define LONGEST_SPAN_NS 3000000
#define MEASUREMENTS_BETWEEN_RETRIES 8

/* A count holds while the timed loop keeps its speed. It is used again if it agreed with the one
 * before, or until it has paid for itself. */
#define MAX_SPEED_CHANGE 1.3
#define MAX_COUNT_CHANGE 1.05
#define STEADY_USES 16
#define PAID_BY_USE_NS 400000.0

static bool is_near(double a, double b, double factor)
{
    return a <= b * factor && b <= a * factor;
}

static bool is_short(struct burst_target *target, const struct loop_nest *nest, unsigned level)
{
    const struct loaded_loop *loop = &nest->loops[level];
    uint64_t entry = loop->plan->entry ? loop->plan->entry->address + loop->bias : 0;
    uint64_t outside = entry;
    if (level + 1 < nest->depth && (!entry || burst_slowed_share(target, entry) > 0))
        outside = loop[1].plan->iteration + loop[1].bias;
    if (!outside)
        outside = loop->plan->function->bounds.start + loop->bias;
    return burst_run(target, &(struct breakpoint){outside, 1, HIT_TIME, true}, 1,
                     burst_slowed_share(target, outside) > 0 ? SLOWED_SHORT_LOOP_NS
                                                             : SHORT_LOOP_NS);
}

/* Even a long loop ends now and then, and its thread loses its CPU. */
static enum rate_outcome try_progress(struct burst_target *target, struct loaded_loop loop,
                                      unsigned tries, uint64_t *span_ns, double *per_ns)
{
    enum rate_outcome outcome = RATE_FAILED;
    for (unsigned disturbed = 0; tries && outcome == RATE_FAILED;) {
        if (!burst_await_warmth(target))
            return RATE_UNTRIED;
        uint64_t start = burst_now(target);
        *span_ns = MAX(*span_ns, SHORTEST_SPAN_NS);
        outcome = loop_time_by_progress(target, loop, *span_ns, per_ns);
        *span_ns = outcome == RATE_MEASURED ? MIN(*span_ns * 2, LONGEST_SPAN_NS) : *span_ns / 8;
        if (outcome == RATE_UNTRIED || target->returned_at < start)
            tries--;
        else
            outcome = ++disturbed < PROGRESS_TRIES ? RATE_FAILED : RATE_UNTRIED;
    }
    return outcome;
}

/* The variable of a short loop may seem steady, if it goes on from one run to the next. But unless
 * it skips nothing it is no count, and the time is that of the loop around. */
static enum rate_outcome time_loop(struct burst_target *target, const struct loop_nest *nest,
                                   unsigned level, struct nest_history *history, struct rate *rate)
{
    struct loaded_loop loop = nest->loops[level];
    bool has_induction = loop.plan->current.address != 0;
    *rate =
        (struct rate){.loop = loop, .method = has_induction ? LATENCY_PROGRESS : LATENCY_INTERVAL};
    bool needs_outer = has_induction && is_short(target, nest, level);
    unsigned *failures = &history->levels[level].failures[needs_outer];
    if (*failures >= MAX_FAILURES && history->measurements % MEASUREMENTS_BETWEEN_RETRIES)
        return RATE_FAILED;
    enum rate_outcome outcome = RATE_FAILED;
    if (!has_induction) {
        outcome = loop_time_by_intervals(target, loop, &rate->per_ns);
    } else if (!needs_outer || (level + 1 < nest->depth && loop_runs_are_contiguous(target, loop) &&
                                !is_short(target, nest, level + 1))) {
        rate->loop = nest->loops[level + needs_outer];
        history->levels[level].has_contiguous_runs = needs_outer;
        outcome = try_progress(target, loop, *failures < MAX_FAILURES ? PROGRESS_TRIES : 1,
                               &history->levels[level].span_ns, &rate->per_ns);
    }
    *failures = outcome == RATE_MEASURED ? 0 : *failures + (outcome == RATE_FAILED);
    return outcome;
}

/* Gives the instruction's executions in one iteration of the timed loop. */
static enum rate_outcome count_inward(struct burst_target *target, const struct loop_nest *nest,
                                      unsigned timed, unsigned last, double timed_per_ns,
                                      struct nest_history *history, double *executions)
{
    *executions = 1;
    for (unsigned level = timed + 1; level-- > last && *executions > 0;) {
        struct loaded_loop own = level ? nest->loops[level - 1] : (struct loaded_loop){0};
        uint64_t ip = level == last ? nest->ip : own.plan->iteration + own.bias;
        struct count_request request = {ip, own, nest->loops[level], timed_per_ns * *executions,
                                        level == timed};
        double each = 0;
        enum rate_outcome outcome =
            loop_count_executions(target, &request, &history->levels[level].count, &each);
        if (outcome != RATE_MEASURED)
            return outcome;
        *executions *= each;
    }
    return RATE_MEASURED;
}

/* From the rate of the timed loop's iterations to that of the instruction. */
static enum rate_outcome apply_count(struct burst_target *target, const struct loop_nest *nest,
                                     unsigned timed, struct nest_history *history,
                                     struct rate *rate)
{
    unsigned last = loop_plan_always_runs(nest->loops[0].plan, nest->ip - nest->loops[0].bias);
    struct known_count *known = &history->known;
    if (timed < last)
        return RATE_MEASURED;
    rate->method = LATENCY_RATIO;
    bool is_alike = known->timed == nest->loops[timed].plan &&
                    is_near(known->timed_per_ns, rate->per_ns, MAX_SPEED_CHANGE);
    if (is_alike && known->uses_left && known->executions > 0) {
        known->uses_left--;
    } else {
        double executions = 0, delay_ns = burst_delay_ns(target);
        enum rate_outcome outcome =
            count_inward(target, nest, timed, last, rate->per_ns, history, &executions);
        if (outcome != RATE_MEASURED)
            return outcome;
        unsigned uses = (unsigned)((burst_delay_ns(target) - delay_ns) / PAID_BY_USE_NS);
        if (is_alike && executions > 0 && is_near(known->executions, executions, MAX_COUNT_CHANGE))
            uses += STEADY_USES;
        *known = (struct known_count){nest->loops[timed].plan, rate->per_ns, executions, uses};
    }
    rate->per_ns *= known->executions;
    return RATE_MEASURED;
}

enum rate_outcome loop_rate_measure(struct burst_target *target, const struct loop_nest *nest,
                                    struct nest_history *history, struct rate *out)
{
    history->measurements++;
    for (unsigned level = 0; level < nest->depth; level++) {
        enum rate_outcome outcome = time_loop(target, nest, level, history, out);
        if (outcome == RATE_UNTRIED)
            return level && !target->returned_at ? RATE_FAILED : RATE_UNTRIED;
        /* Such runs are the rows of a sparse matrix or a graph. A few rows may have most of the
         * work, so a count of some others would be far too low. */
        if (outcome == RATE_FAILED && history->levels[level].has_contiguous_runs)
            return RATE_FAILED;
        if (outcome == RATE_FAILED)
            continue;
        outcome = apply_count(target, nest, level, history, out);
        /* A loop whose runs are too long to be counted is long enough to be timed, now and then. */
        for (unsigned inner = 0; outcome == RATE_UNTRIED && inner < level; inner++)
            history->levels[inner].failures[false] = 0;
        return outcome;
    }
    return RATE_FAILED;
}
