/* The events that a recording will open. Making a plan opens nothing. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/host.h"
#include "record/options.h"

#define NO_LEADER SIZE_MAX

struct planned_event {
    char *name, *pmu;
    struct perf_event_attr attr;
    size_t leader; /* the index of an earlier event, or NO_LEADER */
    struct cpu_list cpus;
    bool is_sideband; /* reports mappings and tasks, in rings of its own, and takes no samples */
    bool has_elastic_stack; /* its stack dump shrinks with the rings, so that a burst still fits */
};

struct plan {
    enum source source;
    VEC(struct planned_event) events; /* the first takes samples; the last is the sideband */
    /* For each CPU; powers of two. */
    uint64_t ring_bytes, sideband_ring_bytes;
    uint64_t least_ring_bytes; /* to settle for, if memory cannot be locked */
    /* An event cannot follow a task, as with IBS before Linux 6.2: sample whole CPUs, and keep
     * only the target's samples. */
    bool needs_cpu_wide;
};

struct error *plan_make(const struct record_options *options, struct plan *plan) MUST_CHECK;
void plan_clear(struct plan *plan);
/** Halves the rings; false if they are as small as they may be. */
bool plan_shrink(struct plan *plan);
/** Appends the source and its rate, for people. */
void plan_describe(const struct plan *plan, struct buffer *out);
