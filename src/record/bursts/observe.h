/* One observation of a hot block: the bursts that find its accesses' patterns and how often it
 * runs.
 *
 * Planning reads what the writer thread changes, and needs its lock. Running takes milliseconds,
 * and needs none. */
#pragma once

#include "record/bursts/sample_log.h"

struct observation_plan {
    uint32_t pid, tid;
    struct loaded_access accesses[SITES_OBSERVED];
    unsigned access_count;
    struct loop_nest nest;
    bool wants_rate;
};

/** What outlasts an observation. */
struct observer {
    struct machine *machine; /* borrowed, as is the next */
    struct code_cache *code;
    struct loop_plans *loop_plans;
    double trap_ns;
    uint64_t trap_timed_at;
};

struct observer observer_make(struct machine *machine, struct code_cache *code);
void observer_clear(struct observer *observer);

/** For the thread and the callers of the block's last sample. */
struct observation_plan observation_plan(struct observer *observer, const struct sample_log *log,
                                         const struct hot_block *block);
struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct nest_history *history);
