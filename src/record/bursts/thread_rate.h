/* Measures how often an instruction runs in a short window of its thread's time, for code that is
 * in no loop that can be timed. Windows are noisy, but their mean is the thread's.
 *
 * An instruction that runs seldom is timed by the intervals between its traps. Code runs slower
 * just after a trap, so one that runs often cannot be. It is counted between the traps of a
 * reference: an instruction that runs seldom and evenly, and has just been timed. */
#pragma once

#include "record/bursts/rate.h"

#define MAX_REFERENCES 8

/** An instruction and the next, between whose traps the program takes no time to speak of. */
struct instruction_pair {
    uint64_t ip, next;
};

struct reference {
    uint32_t pid;
    struct instruction_pair code;
    double per_ns, unevenness;
    uint64_t timed_at; /* 0 if it is unused */
};

/** The latest instructions that were found fit to be references. It starts zero-initialised. */
struct references {
    struct reference all[MAX_REFERENCES];
};

/** What one window passes to the next. It starts zero-initialised. */
struct window_history {
    bool needs_reference;
    uint64_t failed_reference;
    double per_reference; /* executions for each of the last reference's */
};

/** The target's last burst then has the instruction's hits, with registers. */
enum rate_outcome thread_rate_measure(struct burst_target *target, struct instruction_pair code,
                                      struct references *references, struct window_history *history,
                                      struct rate *out);
/** Whether the process has had a reference lately. */
bool references_have(const struct references *references, uint32_t pid);
/** Adds the instruction to the references, if it is fit. */
void references_try(struct references *references, struct burst_target *target,
                    struct instruction_pair code);
