#include "record/bursts/rates/thread_rate.h"

#include <math.h>

#define LONGEST_REFERENCE_NS 30000
#define SURE_DOUBT 0.25
#define MAX_UNEVENNESS 1.5
#define REFERENCE_FRESH_NS (100 * NS_PER_MS)
#define REFERENCE_KEPT_NS (2000 * NS_PER_MS)
#define REFERENCES_RETIMED 3

/* One timing shows less than several that agree. */
#define FIRST_VARIANCE 0.15

#define WANTED_ERROR 0.28
#define FEWEST_WINDOWS 8
#define MOST_WINDOWS 40

#define USUAL_PER_NS (1 / 200.0)
#define COUNTED_HITS 20.0
/* A program does different things from one such stretch to the next. */
#define SHORT_WINDOW_NS 1000
#define MAX_COUNTED_HITS 300
#define FEWEST_COUNTED_INTERVALS 1
#define MAX_COUNTED_INTERVALS 16
/* A window in which nothing ran for this many of the reference's intervals, and two traps' time,
 * began elsewhere. */
#define SILENT_INTERVALS 5

static uint64_t worth(const struct reference *reference)
{
    return reference->timed_at + (reference->is_sure ? REFERENCE_KEPT_NS : 0);
}

static struct reference *slot_for(struct references *references, uint32_t pid, uint64_t ip)
{
    struct reference *oldest = references->all;
    for (struct reference *slot = oldest; slot < references->all + MAX_REFERENCES; slot++) {
        if (slot->pid == pid && slot->code.ip == ip)
            return slot;
        oldest = worth(slot) < worth(oldest) ? slot : oldest;
    }
    return oldest;
}

static void add_timing(struct reference *reference, struct intervals intervals)
{
    double interval_ns = 1 / intervals.per_ns, change = log(interval_ns / reference->interval_ns);
    double variance =
        intervals.unevenness * intervals.unevenness / 4 + 2 * intervals.doubt * intervals.doubt;
    bool is_first = !reference->timed_at;
    reference->variance = is_first ? variance + FIRST_VARIANCE
                                   : (2 * reference->variance + variance + change * change) / 3;
    reference->interval_ns = is_first ? interval_ns : (reference->interval_ns + interval_ns) / 2;
    reference->timed_at = clock_now_ns();
    reference->is_sure = intervals.doubt < SURE_DOUBT;
    reference->has_faltered = false;
}

struct intervals references_try(struct references *references, struct burst_target *target,
                                struct instruction_pair code)
{
    struct intervals intervals = intervals_time(target, code);
    struct reference *slot = slot_for(references, target->pid, code.ip);
    bool is_known = slot->pid == target->pid && slot->code.ip == code.ip;
    if (intervals.verdict == INTERVALS_STEADY && intervals.per_ns * LONGEST_REFERENCE_NS > 1 &&
        (is_known || intervals.unevenness < MAX_UNEVENNESS)) {
        if (!is_known)
            *slot = (struct reference){target->pid, code, .interval_ns = 1};
        add_timing(slot, intervals);
    } else if (intervals.verdict && is_known && slot->has_faltered) {
        *slot = (struct reference){0};
    } else if (intervals.verdict && is_known) {
        slot->has_faltered = true;
    }
    return intervals;
}

static bool is_usable(const struct reference *reference, uint32_t pid)
{
    return reference->pid == pid && reference->timed_at + REFERENCE_KEPT_NS > clock_now_ns();
}

bool references_have(const struct references *references, uint32_t pid, bool must_be_sure)
{
    for (size_t i = 0; i < MAX_REFERENCES; i++) {
        if (is_usable(&references->all[i], pid) && (references->all[i].is_sure || !must_be_sure))
            return true;
    }
    return false;
}

static bool is_fresh(const struct reference *reference)
{
    return !reference->has_faltered && reference->timed_at + REFERENCE_FRESH_NS > clock_now_ns();
}

/* The variance of a count by this reference, for the traps that the count would take. */
static double demerit(const struct reference *reference, double per_ns)
{
    double traps = FEWEST_COUNTED_INTERVALS * per_ns * reference->interval_ns;
    double own_traps = MIN(4 / (per_ns * reference->interval_ns), MAX_COUNTED_HITS);
    double window_ns = MAX_COUNTED_INTERVALS * reference->interval_ns;
    return (0.2 + reference->variance + SHORT_WINDOW_NS / window_ns) *
           (COUNTED_HITS + MAX(traps + own_traps, COUNTED_HITS)) *
           (is_fresh(reference) ? 1 : 1.5 + reference->has_faltered);
}

static const struct reference *fresh_reference(struct references *references,
                                               struct burst_target *target, double per_ns)
{
    for (unsigned tries = 0; tries < REFERENCES_RETIMED; tries++) {
        struct reference *best = NULL;
        for (struct reference *slot = references->all; slot < references->all + MAX_REFERENCES;
             slot++) {
            if (is_usable(slot, target->pid) &&
                (!best || demerit(slot, per_ns) < demerit(best, per_ns)))
                best = slot;
        }
        if (best && !is_fresh(best))
            references_try(references, target, best->code);
        if (!best || is_fresh(best))
            return best;
    }
    return NULL;
}

/** Executions in whole intervals of the reference. */
struct count {
    double intervals, executions;
    bool has_overflowed;
};

static struct count count_hits(const struct burst_target *target)
{
    struct count count = {.intervals = -1};
    double executions = 0;
    VEC_FOR(hit, &target->hits) {
        if (hit->breakpoint) {
            executions += count.intervals >= 0;
            count.has_overflowed |= hit->is_last;
        }
        /* To leave out the interval that overflows would leave out the longest. */
        if (hit->breakpoint ? hit->is_last && count.intervals > 0 : !count.has_overflowed) {
            count.intervals++;
            count.executions = executions;
        }
    }
    return count;
}

static enum rate_outcome count_by_reference(struct burst_target *target, uint64_t ip,
                                            const struct reference *reference,
                                            struct window_history *history, struct rate *out)
{
    double reference_ns = reference->interval_ns, expected = history->per_ns * reference_ns;
    double intervals =
        MIN(MAX(COUNTED_HITS / (expected + 1), FEWEST_COUNTED_INTERVALS), MAX_COUNTED_INTERVALS);
    const struct breakpoint breakpoints[] = {
        {reference->code.ip, (uint32_t)intervals + 1, HIT_TIME, true},
        {ip, MAX_COUNTED_HITS, HIT_REGISTERS, true}};
    double silence_ns = SILENT_INTERVALS * reference_ns + 2 * target->trap_ns;
    double longest_ns = (intervals + 1) * silence_ns + MAX_COUNTED_HITS * target->trap_ns;
    burst_run(target, breakpoints, COUNT_OF(breakpoints), (uint64_t)longest_ns);
    struct count count = count_hits(target);
    if (target->refusal || target->returned_at)
        return RATE_UNTRIED;
    if (!target->hits.count ||
        (double)target->hits.items[0].time > (double)target->armed_at + silence_ns)
        return RATE_MEASURED;
    out->is_cut_short = count.has_overflowed;
    if (count.intervals < 1) {
        history->per_ns *= count.has_overflowed && !count.intervals ? 2 : 1;
        return count.has_overflowed ? RATE_FAILED : RATE_UNTRIED;
    }
    out->per_ns = count.executions / count.intervals / reference_ns;
    history->per_ns = out->per_ns > 0 ? (history->per_ns + out->per_ns) / 2 : history->per_ns;
    return RATE_MEASURED;
}

static enum rate_outcome measure_window(struct burst_target *target, struct instruction_pair code,
                                        struct references *references,
                                        struct window_history *history, struct rate *out)
{
    *out = (struct rate){.method = LATENCY_INTERVAL};
    history->per_ns = history->per_ns > 0 ? history->per_ns : USUAL_PER_NS;
    const struct reference *reference =
        history->needs_reference ? fresh_reference(references, target, history->per_ns) : NULL;
    if (!reference || reference->code.ip == code.ip) {
        struct intervals intervals = references_try(references, target, code);
        out->per_ns = intervals.per_ns;
        /* To keep just the windows in which it ran seldom would make it seem to. */
        if (intervals.verdict == INTERVALS_SPARSE && history->needs_reference)
            return RATE_UNTRIED;
        if (intervals.verdict != INTERVALS_TOO_SHORT)
            return intervals.verdict ? RATE_MEASURED : RATE_UNTRIED;
        reference =
            history->needs_reference ? NULL : fresh_reference(references, target, history->per_ns);
        history->needs_reference = true;
    }
    return reference ? count_by_reference(target, code.ip, reference, history, out) : RATE_FAILED;
}

enum rate_outcome thread_rate_measure(struct burst_target *target, struct instruction_pair code,
                                      struct references *references, struct window_history *history,
                                      struct rate *out)
{
    enum rate_outcome outcome = measure_window(target, code, references, history, out);
    if (outcome == RATE_MEASURED) {
        history->windows++;
        history->rates += out->per_ns;
        history->rates_squared += out->per_ns * out->per_ns;
    }
    return outcome;
}

double window_history_needs(const struct window_history *history)
{
    if (history->rates <= 0)
        return MAX(FEWEST_WINDOWS, MIN(2 * history->windows, MOST_WINDOWS));
    double variance =
        history->rates_squared * history->windows / (history->rates * history->rates) - 1;
    return MIN(MAX(variance / (WANTED_ERROR * WANTED_ERROR), FEWEST_WINDOWS), MOST_WINDOWS);
}
