/* Times the intervals between an instruction's executions, in a short window of its thread's time.
 *
 * A trap takes microseconds, and on a busy host that varies by a fifth. So each execution traps
 * twice, at the instruction and the next, and the time between those is taken off. The program also
 * loses time after a trap, as it finds its code, branches and pages cold. That loss is estimated,
 * unless a register happens to count the executions, so that they can be timed untrapped. */
#pragma once

#include "record/bursts/burst.h"

/** An instruction and the next, between whose traps the program takes no time to speak of. */
struct instruction_pair {
    uint64_t ip, next;
};

enum interval_verdict {
    INTERVALS_UNKNOWN,
    INTERVALS_TOO_SHORT, /* to be timed */
    INTERVALS_SPARSE, /* the window ended first, or the instruction was not running at its start */
    INTERVALS_STEADY,
};

struct intervals {
    enum interval_verdict verdict;
    double per_ns;     /* executions; for the last two verdicts */
    bool is_counted;   /* by a register */
    double unevenness; /* of steady intervals: their standard deviation over their mean */
    double doubt;      /* likewise: how far off the correction for that loss may put them */
};

/** The target's last burst then has the instruction's hits, with registers. */
struct intervals intervals_time(struct burst_target *target, struct instruction_pair code);
/** The time of one trap; 0 if the instruction did not run. */
double intervals_time_trap(struct burst_target *target, struct instruction_pair code);
