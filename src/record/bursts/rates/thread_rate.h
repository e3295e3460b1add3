/* Measures how often an instruction runs in a short window of its thread's time, for code that is
 * in no loop that can be timed. Windows are noisy, but their mean is the thread's.
 *
 * An instruction that runs seldom is timed by its intervals. One that runs too often for that is
 * counted between the traps of a reference: one that runs seldom and evenly, and was just timed. */
#pragma once

#include "record/bursts/rates/intervals.h"
#include "record/bursts/rates/rate.h"

#define MAX_REFERENCES 8

struct reference {
    uint32_t pid;
    struct instruction_pair code;
    double interval_ns, variance; /* running means; the latter, relative, of what it leads to */
    bool is_sure;                 /* it needs little correction for the loss after a trap */
    bool has_faltered;            /* it was not fit when last timed */
    uint64_t timed_at;            /* 0 if it is unused */
};

/** The latest instructions that were found fit to be references. It starts zero-initialised. */
struct references {
    struct reference all[MAX_REFERENCES];
};

/** What one window passes to the next. It starts zero-initialised. */
struct window_history {
    bool needs_reference;
    double per_ns;                        /* lately, while the instruction ran */
    double windows, rates, rates_squared; /* sums over those that gave a rate */
};

/** Unless it fails, the target's last burst then has the instruction's hits, with registers. */
enum rate_outcome thread_rate_measure(struct burst_target *target, struct instruction_pair code,
                                      struct references *references, struct window_history *history,
                                      struct rate *out);
/** How many windows the instruction is likely to need in all. */
double window_history_needs(const struct window_history *history);
/** Whether the process has had a reference lately; or with `must_be_sure`, a sure one. */
bool references_have(const struct references *references, uint32_t pid, bool must_be_sure);
/** Times the instruction, and adds it to the references if it is fit. */
struct intervals references_try(struct references *references, struct burst_target *target,
                                struct instruction_pair code);
