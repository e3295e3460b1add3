#include "record/bursts/thread_rate.h"

#include "base/clock.h"

#include <math.h>

#define WINDOW_NS 150000
#define TIMED_HITS 14
#define PAIRED_HITS 3
/* The shortest mean interval that is timed, as a part of a trap's own time. */
#define LEAST_INTERVAL 0.22
/* Arming takes so long that a shorter wait for the first hit cannot be seen. */
#define UNSEEN_WAIT_TRAPS 1.5

/* A reference's longest mean interval, in traps, and the largest spread of its intervals. */
#define LONGEST_REFERENCE_INTERVAL 4.0
#define MAX_UNEVENNESS 1.3
#define REFERENCE_FRESH_NS (25 * NS_PER_MS)
#define REFERENCE_KEPT_NS (1000 * NS_PER_MS)
#define COUNTED_HITS 20.0
#define MAX_COUNTED_HITS 200
#define MAX_COUNTED_INTERVALS 10

/** The program's own time between one instruction's traps. */
struct intervals {
    double count, sum_ns, squares;
    double wait_ns; /* for the first trap */
    double trap_ns;
    double hits, window_ns;
    bool has_ended; /* by its last hit, and not by the time */
};

enum {
    ON_INSTRUCTION,
    ON_OTHER,
};

/* The first hits also time the trap, and the interval in which that breakpoint is disarmed is long.
 */
static struct intervals time_intervals(struct burst_target *target, struct instruction_pair code)
{
    const struct breakpoint breakpoints[] = {{code.ip, TIMED_HITS, HIT_REGISTERS, true},
                                             {code.next, PAIRED_HITS, HIT_REGISTERS, false}};
    burst_run(target, breakpoints, COUNT_OF(breakpoints), WINDOW_NS);
    struct intervals found = {.trap_ns = burst_trap_ns(target)};
    found.window_ns = (double)(target->ended_at - target->armed_at);
    VEC_FOR(hit, &target->hits) {
        found.hits += hit->breakpoint == ON_INSTRUCTION;
        found.has_ended |= hit->breakpoint == ON_INSTRUCTION && hit->is_last;
        found.window_ns -= found.trap_ns;
        if (hit == target->hits.items) {
            found.wait_ns = (double)(int64_t)(hit->time - target->armed_at);
        } else if (hit[-1].breakpoint == ON_INSTRUCTION && hit->breakpoint == ON_INSTRUCTION) {
            double ns = MAX((double)(hit->time - hit[-1].time) - found.trap_ns, 0);
            found.count++;
            found.sum_ns += ns;
            found.squares += ns * ns;
        }
    }
    return found;
}

static bool is_too_frequent(const struct intervals *intervals)
{
    return intervals->has_ended &&
           intervals->sum_ns < intervals->count * LEAST_INTERVAL * intervals->trap_ns;
}

static bool began_late(const struct intervals *intervals)
{
    return intervals->wait_ns > intervals->sum_ns + UNSEEN_WAIT_TRAPS * intervals->trap_ns;
}

/* Halfway between the unbiased estimators for even intervals and for random ones. */
static double rate_of(const struct intervals *intervals)
{
    return (intervals->count - 0.5) / intervals->sum_ns;
}

static struct reference *slot_for(struct references *references, uint32_t pid, uint64_t ip)
{
    struct reference *oldest = references->all;
    for (struct reference *slot = oldest; slot < references->all + MAX_REFERENCES; slot++) {
        if (slot->pid == pid && slot->code.ip == ip)
            return slot;
        oldest = slot->timed_at < oldest->timed_at ? slot : oldest;
    }
    return oldest;
}

static void note_reference(struct references *references, uint32_t pid,
                           struct instruction_pair code, const struct intervals *intervals)
{
    struct reference *slot = slot_for(references, pid, code.ip);
    bool is_known = slot->pid == pid && slot->code.ip == code.ip;
    double mean = intervals->sum_ns / MAX(intervals->count, 1);
    double unevenness =
        sqrt(MAX(intervals->squares / MAX(intervals->count, 1) - mean * mean, 0)) / MAX(mean, 1);
    if (intervals->has_ended && intervals->count > 1 && !is_too_frequent(intervals) &&
        !began_late(intervals) && unevenness < MAX_UNEVENNESS &&
        mean < LONGEST_REFERENCE_INTERVAL * intervals->trap_ns)
        *slot = (struct reference){pid, code, rate_of(intervals),
                                   is_known ? (slot->unevenness + unevenness) / 2 : unevenness,
                                   clock_now_ns()};
    else if (is_known)
        *slot = (struct reference){0};
}

void references_try(struct references *references, struct burst_target *target,
                    struct instruction_pair code)
{
    struct intervals intervals = {0};
    if (burst_slowed_share(target, code.ip) <= 0)
        intervals = time_intervals(target, code);
    note_reference(references, target->pid, code, &intervals);
}

static bool is_usable(const struct reference *reference, uint32_t pid)
{
    return reference->pid == pid && reference->timed_at + REFERENCE_KEPT_NS > clock_now_ns();
}

bool references_have(const struct references *references, uint32_t pid)
{
    for (size_t i = 0; i < MAX_REFERENCES; i++) {
        if (is_usable(&references->all[i], pid))
            return true;
    }
    return false;
}

/* An uneven reference needs more intervals, and a slow one more traps in each. */
static double traps_needed(const struct reference *reference)
{
    return (0.25 + reference->unevenness * reference->unevenness) / sqrt(reference->per_ns);
}

static const struct reference *fresh_reference(struct references *references,
                                               struct burst_target *target, uint64_t unwanted)
{
    for (unsigned tries = 0; tries < 3; tries++) {
        struct reference *best = NULL;
        for (struct reference *slot = references->all; slot < references->all + MAX_REFERENCES;
             slot++) {
            if (is_usable(slot, target->pid) && slot->code.ip != unwanted &&
                (!best || traps_needed(slot) < traps_needed(best)))
                best = slot;
        }
        if (best && best->timed_at + REFERENCE_FRESH_NS < clock_now_ns())
            references_try(references, target, best->code);
        if (!best || best->timed_at)
            return best;
    }
    return NULL;
}

static enum rate_outcome count_by_reference(struct burst_target *target, uint64_t ip,
                                            const struct reference *reference,
                                            struct window_history *history, struct rate *out)
{
    double expected = history->per_reference ? history->per_reference : COUNTED_HITS / 3;
    double wanted = MIN(MAX(COUNTED_HITS / (expected + 1), 2), MAX_COUNTED_INTERVALS);
    const struct breakpoint breakpoints[] = {
        {reference->code.ip, (uint32_t)wanted + 1, HIT_TIME, true},
        {ip, (uint32_t)MIN(4 * (expected + 2) * (wanted + 1), MAX_COUNTED_HITS), HIT_REGISTERS,
         true}};
    burst_run(target, breakpoints, COUNT_OF(breakpoints),
              WINDOW_NS / 2 + breakpoints[1].limit * 5000);
    double intervals = -1, executions = 0, pending = 0, all = 0;
    uint64_t first = target->hits.count ? target->hits.items[0].time : UINT64_MAX;
    bool has_overflowed = false;
    VEC_FOR(hit, &target->hits) {
        if (hit->breakpoint) {
            all++;
            pending += intervals >= 0;
            has_overflowed |= hit->is_last;
        } else if (!has_overflowed) {
            intervals++;
            executions = pending;
        }
    }
    *out = (struct rate){.method = LATENCY_RATIO};
    /* Neither was running when the window began. */
    if (!all && intervals < 1)
        return RATE_MEASURED;
    if (first > target->armed_at + 8000 + 5 / reference->per_ns)
        return RATE_MEASURED;
    if (intervals < 1) {
        history->failed_reference = intervals < 0 ? reference->code.ip : 0;
        history->per_reference = has_overflowed && !intervals ? 3 * expected : expected;
        return RATE_FAILED;
    }
    history->per_reference = (expected + executions / intervals) / 2;
    out->per_ns = executions / intervals * reference->per_ns;
    return RATE_MEASURED;
}

enum rate_outcome thread_rate_measure(struct burst_target *target, struct instruction_pair code,
                                      struct references *references, struct window_history *history,
                                      struct rate *out)
{
    if (history->needs_reference) {
        const struct reference *reference =
            fresh_reference(references, target, history->failed_reference);
        if (reference && reference->code.ip != code.ip)
            return count_by_reference(target, code.ip, reference, history, out);
    }
    if (burst_slowed_share(target, code.ip) > 0) {
        history->needs_reference = true;
        return RATE_UNTRIED;
    }
    struct intervals intervals = time_intervals(target, code);
    note_reference(references, target->pid, code, &intervals);
    *out = (struct rate){.method = LATENCY_INTERVAL};
    if (is_too_frequent(&intervals)) {
        bool had_no_reference = history->needs_reference;
        history->needs_reference = true;
        return had_no_reference ? RATE_FAILED : RATE_UNTRIED;
    }
    if (history->needs_reference || (intervals.has_ended && intervals.count < 2) ||
        intervals.window_ns <= 0)
        return RATE_UNTRIED;
    if (!intervals.has_ended)
        out->per_ns = intervals.hits / intervals.window_ns;
    else if (!began_late(&intervals))
        out->per_ns = rate_of(&intervals);
    return RATE_MEASURED;
}
