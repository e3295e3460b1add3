/* One observation of a hot block: the bursts that find its accesses' patterns and how often it
 * runs.
 *
 * Planning reads what the writer thread changes, and needs its lock. Running takes milliseconds,
 * and needs none. */
#pragma once

#include "record/bursts/sample_log.h"

#define REFERENCES_TRIED 3

enum rate_way {
    RATE_NOT_WANTED,
    RATE_BY_LOOPS,
    RATE_BY_WINDOW,
};

struct observation_plan {
    uint32_t pid, tid;
    struct loaded_access accesses[SITES_OBSERVED];
    unsigned access_count;
    struct hot_loop hot_loops[MAX_HOT_LOOPS];
    enum rate_way way;
    struct loop_nest nest;
    struct instruction_pair pair;                         /* in the block; zeros if it has none */
    struct instruction_pair references[REFERENCES_TRIED]; /* to try first, likewise */
};

/** What outlasts an observation. */
struct observer {
    struct machine *machine; /* borrowed, as is the next */
    struct code_cache *code;
    struct loop_plans *loop_plans;
    bool wants_rates;
    struct table timed_loops; /* plans that progress has been measured by */
    struct table tried_references;
    struct references references;
    double trap_ns;
    uint64_t trap_timed_at;
};

struct observer observer_make(struct machine *machine, struct code_cache *code, bool wants_rates);
void observer_clear(struct observer *observer);

/** For the thread and the callers of the block's last sample. */
struct observation_plan observation_plan(struct observer *observer, const struct sample_log *log,
                                         const struct hot_block *block);
struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct block_history *history);
