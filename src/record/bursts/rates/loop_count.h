/* Counts what runs in the iterations of a loop. Traps slow the loop, but do not change where
 * control goes, so the counts are exact. */
#pragma once

#include "record/bursts/rates/rate.h"

/** What one count passes to the next, to save traps. It starts zero-initialised. */
struct count_history {
    double traps;           /* in one iteration */
    double too_slow_per_ns; /* a rate of the outer loop at which no whole iteration was seen */
    bool is_short;          /* the inner loop has too few iterations for an inexact exit */
};

struct count_request {
    uint64_t ip;
    /* If it has a plan, `ip` runs once in each of its iterations, and the values at its entry and
     * exits stand in for a trap at each. */
    struct loaded_loop own;
    struct loaded_loop outer;
    double outer_per_ns; /* its iterations */
    bool is_outer_timed; /* its rate holds only within one run, so the count must too */
};

/** Gives the executions of the instruction in a mean iteration of the outer loop. It is untried if
 *  an iteration takes too long for that. */
enum rate_outcome loop_count_executions(struct burst_target *target,
                                        const struct count_request *request,
                                        struct count_history *history, double *executions);
/** Whether each run of the loop takes up its counter where the last left it, as the loop over a row
 *  of a sparse matrix does. */
bool loop_runs_are_contiguous(struct burst_target *target, struct loaded_loop loop);
