/* A plan lists the events that a recording will open, with their attrs and the sizes of their
 * rings. It is made from the options and sysfs, and then cut down to what the kernel accepts. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/events/syntax.h"
#include "record/host.h"
#include "record/options.h"

#define NO_LEADER SIZE_MAX

struct planned_event {
    char *name, *pmu;
    char *tracepoint; /* "system:event", whatever it is called; or NULL */
    struct perf_event_attr attr;
    size_t leader; /* the index of an earlier event, or NO_LEADER */
    struct cpu_list cpus;
    bool is_sideband; /* reports mappings and tasks, in rings of its own, and takes no samples */
    bool can_shrink_stack; /* its stack dump shrinks with the rings, so that a burst still fits */

    /* As the user wrote them. */
    struct event_modifiers modifiers;
    struct event_settings settings;
    bool has_own_ldlat;
    bool is_system_call; /* a tracepoint of the subsystem `syscalls` */

    const struct source *source; /* never NULL */
    uint64_t ldlat;              /* cycles */
    uint64_t physical_config;    /* the bits of its config that add physical addresses */
    enum call_graph call_graph;
    bool takes_ldlat, is_l3_miss;
    bool drops_user, drops_kernel; /* the recorder does, as the attr cannot exclude them */
    bool is_auxiliary;             /* mem-loads-aux, which only leads the group of mem-loads */
    bool needs_precision, can_leave_kernel; /* bound what may be given up if the kernel refuses */
};

struct plan_note {
    char *text;
    bool is_warning;
};

struct plan {
    const struct source *source;      /* --source, or that of the first event with one, or NULL */
    VEC(struct planned_event) events; /* the last is the sideband */
    VEC(struct plan_note) notes;      /* for the user */
    /* For each CPU; powers of two. */
    uint64_t ring_bytes, sideband_ring_bytes; /* also those of an AUX buffer, and of its ring */
    uint64_t least_ring_bytes; /* the smallest to accept, if memory cannot be locked */
    /* An event cannot follow a task: sample whole CPUs, and keep only the target's samples. */
    bool needs_cpu_wide;
};

/** The plan that sysfs suggests. This opens nothing. Clear the plan after a failure too. */
struct error *plan_draft(const struct record_options *options, struct plan *plan) MUST_CHECK;
/** Fails if a source that opens is of no use. */
typedef struct error *(*source_trial)(const struct source *source, enum access_op operations);
/** As plan_draft, with only what the kernel accepts: where the user named no source or event, that
 *  is the first automatic source that opens and passes the trial, which may be NULL. */
struct error *plan_make(const struct record_options *options, source_trial trial, struct plan *plan)
    MUST_CHECK;
void plan_clear(struct plan *plan);
/** Halves the rings; false if they are as small as they may be. */
bool plan_shrink(struct plan *plan);

/** Adds a note, unless the plan has it already. */
void plan_add_note(struct plan *plan, bool is_warning, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define plan_note(plan, ...) plan_add_note(plan, false, __VA_ARGS__)
#define plan_warn(plan, ...) plan_add_note(plan, true, __VA_ARGS__)
