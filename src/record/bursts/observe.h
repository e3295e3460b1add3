/* One observation of a hot block: the bursts that find its accesses' patterns and how often it
 * runs. That takes milliseconds, and needs no lock. */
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
    double code_spread;
    enum rate_way way;
    struct loop_nest nest;
    struct instruction_pair pair;                         /* in the block; zeros if it has none */
    struct instruction_pair references[REFERENCES_TRIED]; /* to try first, likewise */
};

/** What outlasts an observation. */
struct observer {
    struct table timed_loops;
    struct references references;
    double trap_ns;
    uint64_t trap_timed_at;
};

struct observer observer_make(void);
void observer_clear(struct observer *observer);
bool observer_has_timed(const struct observer *observer, const struct loop_plan *loop);

struct observation observation_run(struct observer *observer, struct burst_target *target,
                                   const struct observation_plan *plan,
                                   struct block_history *history);
