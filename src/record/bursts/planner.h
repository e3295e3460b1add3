/* Plans an observation of a hot block: on which thread, of which accesses, and by which method.
 * This reads what the writer thread changes, and needs its lock. */
#pragma once

#include "record/bursts/observe.h"

struct planner {
    struct machine *machine; /* borrowed, as is the next */
    struct code_cache *code;
    struct loop_plans *loop_plans;
    struct table tried_references;
    bool wants_rates;
};

struct planner planner_make(struct machine *machine, struct code_cache *code, bool wants_rates);
void planner_clear(struct planner *planner);

/** For the thread and the callers of one of the block's last samples. What the plan points to lasts
 *  as long as the planner. */
struct observation_plan planner_plan(struct planner *planner, const struct observer *observer,
                                     const struct sample_log *log, const struct hot_block *block);
