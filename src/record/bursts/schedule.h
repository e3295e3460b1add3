/* Chooses the block to observe next, and keeps bursts within their share of the workload's time. */
#pragma once

#include "record/bursts/sample_log.h"

struct schedule {
    double credit_ns;       /* for which the workload may yet be held up */
    double watch_credit_ns; /* how much of that watches of cache lines may take */
    double debt_ns;         /* from costly observations; it is repaid beside new ones */
    uint64_t last_sample, last_fade;
    double sampled_ns; /* since the last fade */
    double spent_ns;   /* on all blocks; it fades as theirs does */
    unsigned cpus;
    bool has_idle_cpu;
};

struct schedule schedule_make(void);
/** Says that the log has a new sample. `period_ns` is 0 if that does not stand for time. */
void schedule_add_sample(struct schedule *schedule, struct sample_log *log, uint64_t time,
                         uint64_t period_ns);
bool schedule_has_credit(const struct schedule *schedule);
/** NULL if none is due before more samples come. */
struct hot_block *schedule_choose(const struct schedule *schedule, const struct sample_log *log,
                                  uint64_t now);
/** An observation has held the workload up for `delay_ns`, and taken `cpu_ns` of the recorder's. */
void schedule_charge(struct schedule *schedule, struct hot_block *block, double delay_ns,
                     double cpu_ns);

bool schedule_may_watch(const struct schedule *schedule);
/** As schedule_charge(). */
void schedule_charge_watch(struct schedule *schedule, double delay_ns, double cpu_ns);
