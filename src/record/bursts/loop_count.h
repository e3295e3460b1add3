/* Counts what runs in the iterations of a loop. Traps slow the loop, but do not change where
 * control goes, so the counts are exact. */
#pragma once

#include "record/bursts/rate.h"

/** What one count passes to the next, to save traps. It starts zero-initialised. */
struct count_history {
    double traps;  /* in one iteration */
    bool is_short; /* the inner loop has too few iterations for an inexact exit */
};

/** Gives the executions of `ip` in a mean iteration of `outer`, which makes `outer_per_ns` of them.
 *  If `own` has a plan, `ip` runs once in each of its iterations, and the values at its entry and
 *  exits stand in for a trap at each. */
bool loop_count_executions(struct burst_target *target, uint64_t ip, struct loaded_loop own,
                           struct loaded_loop outer, double outer_per_ns,
                           struct count_history *history, double *executions);
/** Whether each run of the loop takes up its counter where the last left it, as the loop over a row
 *  of a sparse matrix does. */
bool loop_runs_are_contiguous(struct burst_target *target, struct loaded_loop loop);
