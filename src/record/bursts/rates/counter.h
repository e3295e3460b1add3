/* Reads a loop's induction variable in a running thread, and counts the iterations between two of
 * its values. Those of a chain are counted by following its links in the thread's memory. */
#pragma once

#include "base/table.h"
#include "record/bursts/rates/loop_plan.h"

struct counter {
    struct burst_target *target;
    const struct loop_plan *plan;
    uint64_t bias;

    /* Private. */
    int64_t step;
    uint64_t link_base; /* the next link is at this plus scale times what this one holds */
    struct table pages; /* copies of the thread's */
    struct arena page_bytes;
};

/** Learns what the code does not show, such as a step that is a variable, from a few hits. False if
 *  that fails; clear the counter in any case. Borrows the target and the plan. */
bool counter_start(struct counter *counter, struct burst_target *target,
                   const struct loop_plan *plan, uint64_t bias, uint64_t timeout_ns);
void counter_clear(struct counter *counter);

struct counter_state {
    uint64_t time; /* on the hits' clock */
    struct read_value position;
};

/** Waits for the loop's next iteration; false if none comes. */
bool counter_read(struct counter *counter, uint64_t timeout_ns, struct counter_state *out);
/** The position that a hit at the loop's entry or at an exit gives. */
struct read_value counter_position(const struct counter *counter, const struct reading *reading,
                                   const struct hit *hit);

#define NOT_REACHED (-1)

/** The iterations that lead from one position to the other, at least `least`; or NOT_REACHED. */
int64_t counter_distance(struct counter *counter, struct read_value from, struct read_value to,
                         int64_t least);
