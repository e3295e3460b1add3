/* The recording's samples so far, as far as bursts need them: to choose instructions, and in the
 * end to set their cost against the executions that were counted.
 *
 * Instructions of one basic block run equally often, so they are measured together. */
#pragma once

#include "process/machine.h"
#include "record/bursts/pattern.h"
#include "record/bursts/rates/loop_rate.h"
#include "record/bursts/rates/thread_rate.h"

struct logged_sample {
    uint64_t time, pc; /* in user code */
    uint32_t tid;
    uint32_t callers; /* an index into the log's */
};

/** The callers of some samples, the innermost first. */
struct logged_callers {
    uint64_t key; /* their hash */
    uint32_t pid;
    uint32_t first, count; /* in the log's `calls` */
};

struct site_sample {
    uint64_t address; /* as sample_scope_address() gives it */
    uint32_t index;   /* among the log's samples */
    uint32_t object;  /* a hash of the variable, the mapping, or how the heap block was allocated */
    bool is_exact;    /* the address is the access's own */
};

/** An instruction that samples have found accessing memory. */
struct site {
    uint64_t ip;
    uint32_t instruction; /* in its function's graph */
    VEC(struct site_sample) samples;
    double heat; /* its samples, the older counting for less */
};

#define SITES_OBSERVED 2

/** What some bursts on one thread, close together, found of a block. */
struct observation {
    uint64_t time, end_time;
    uint32_t tid;
    enum rate_outcome outcome;
    struct rate rate;
    bool includes_kernel; /* some of the time that the rate is for may be the kernel's */
    struct observed_site {
        uint64_t ip; /* 0 if unused */
        struct seen_pattern seen;
    } sites[SITES_OBSERVED];
};

/** What one observation of a block passes to the next. */
struct block_history {
    struct nest_history nest;
    struct window_history window;
    bool uses_windows; /* the last did */
    unsigned loop_successes, loop_failures;
};

struct hot_block {
    struct hot_block_key {
        struct function_code *function;
        uint64_t bias;
        uint32_t pid, number;
    } key;
    VEC(struct site) sites;
    VEC(struct observation) observations;
    uint32_t last_sample;
    uint32_t new_samples; /* since it was last observed */
    uint64_t first_seen, last_observed;
    double heat, spent_ns, observed; /* all fade; the last counts its observations */
    struct block_history history;
};

/** How a thread's CPU time was divided, in the stretch that ends at `time`. */
struct cpu_times {
    uint64_t time;
    uint32_t tid;
    uint64_t user, total; /* in any one unit */
};

struct sample_log {
    VEC(struct logged_sample) samples; /* in time order */
    struct table callers;
    VEC(uint64_t) calls; /* an address inside each call instruction */
    struct table blocks;
    double heat; /* of all samples */
    VEC(struct cpu_times) cpu_times;
};

struct sample_log sample_log_make(void);
/** The log stays usable. */
void sample_log_clear(struct sample_log *log);
/** Takes a completed sample, which has its heap block. */
void sample_log_add(struct sample_log *log, struct code_cache *code, const struct thread *thread,
                    const struct sample *sample);
/** Multiplies all that fades by the factor. */
void sample_log_fade(struct sample_log *log, double factor);

/** The first of the site's samples whose index in the log is at least this. */
size_t site_first_sample_from(const struct site *site, size_t index);
struct range hot_block_code(const struct hot_block *block);

static inline const struct logged_callers *logged_callers_of(const struct sample_log *log,
                                                             const struct logged_sample *sample)
{
    return table_entry(&log->callers, sample->callers);
}
