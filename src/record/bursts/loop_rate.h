/* Measures how often an instruction runs, from the loops around it.
 *
 * One loop must run for long enough to be timed: its induction variable is read now and then, and
 * it runs untrapped in between. Loops inside it are not timed, as traps would slow them. But traps
 * do not change where control goes, so their iterations can be counted for each of the outer's. */
#pragma once

#include "record/bursts/loop_plan.h"
#include "sample/estimate.h"

#define MAX_NEST_DEPTH 6

/** A loop, as one process has loaded it. */
struct loaded_loop {
    const struct loop_plan *plan;
    uint64_t bias;
};

/** The loops around an instruction, in its function and its callers, the innermost first. */
struct loop_nest {
    uint64_t ip;
    struct loaded_loop loops[MAX_NEST_DEPTH];
    unsigned depth;
};

/** What one measurement passes to the next, to save traps. It starts zero-initialised. */
struct nest_history {
    unsigned timed_level;
    /* By level: for the loop inside it or, at level 0, the instruction. */
    struct count_history {
        double traps;  /* in one iteration of the level's loop */
        bool is_short; /* the loop inside has too few iterations for an inexact exit */
    } counts[MAX_NEST_DEPTH];
};

struct rate {
    double per_ns;           /* executions, while the thread is in the loop */
    struct loaded_loop loop; /* with no plan, while it runs at all */
    enum latency_method method;
};

enum rate_outcome {
    RATE_MEASURED,
    RATE_NOT_RUNNING, /* the thread is elsewhere for now */
    RATE_FAILED,
};

enum rate_outcome loop_rate_measure(struct burst_target *target, const struct loop_nest *nest,
                                    double trap_ns, struct nest_history *history, struct rate *out);
