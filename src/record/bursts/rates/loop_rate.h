/* Measures how often an instruction runs, from the loops around it. The innermost loop that runs
 * for long enough is timed, and what runs inside it is counted for each of its iterations. */
#pragma once

#include "record/bursts/rates/loop_count.h"

#define MAX_NEST_DEPTH 6

/** The loops around an instruction, in its function and its callers, the innermost first. */
struct loop_nest {
    uint64_t ip;
    struct loaded_loop loops[MAX_NEST_DEPTH];
    unsigned depth;
};

/** What one measurement passes to the next, to save traps. It starts zero-initialised. */
struct nest_history {
    unsigned measurements;
    struct level_history {
        uint64_t span_ns;     /* to time the loop for; 0 for the shortest */
        unsigned failures[2]; /* in a row, to time the loop: while it was long, and while short */
        bool has_contiguous_runs;   /* short ones, of which each goes on where the last has ended */
        struct count_history count; /* of the loop inside it or, at level 0, the instruction */
    } levels[MAX_NEST_DEPTH];
    /* The last count from a timed loop inward. */
    struct known_count {
        const struct loop_plan *timed;
        double timed_per_ns, executions;
        unsigned uses_left;
    } known;
};

enum rate_outcome loop_rate_measure(struct burst_target *target, const struct loop_nest *nest,
                                    struct nest_history *history, struct rate *out);
