/* Says why the kernel refused to sample, and how to mend it. */
#pragma once

#include "record/events/plan.h"

#include <sys/types.h>

#define PARANOID_UNKNOWN INT32_MIN

/** What bears on a process's right to sample. */
struct permissions {
    long paranoid;       /* kernel.perf_event_paranoid, or PARANOID_UNKNOWN */
    bool has_capability; /* CAP_SYS_ADMIN, which lifts every paranoid level */
    bool has_seccomp_filter;
    bool is_in_container;
    uint64_t lockable_kb; /* RLIMIT_MEMLOCK */
};

struct permissions permissions_of_self(void);

struct error *refusal_for_descriptors(void) MUST_CHECK;
/** For a perf_event_open that failed with errno `cause`. */
struct error *refusal_to_open(const char *event, int cause, const struct permissions *permissions)
    MUST_CHECK;
/** The same for a trial of the event, with the causes that are particular to its kind. */
struct error *refusal_of_event(const struct planned_event *event, int cause,
                               const struct permissions *permissions) MUST_CHECK;
/** For causes that lie in the target, not in the event. NULL if the target does not explain it. */
struct error *refusal_of_whole_cpus(int cause, const struct permissions *permissions) MUST_CHECK;
struct error *refusal_to_attach(pid_t task, int cause, const struct permissions *permissions)
    MUST_CHECK;
/** For rings of `bytes` in all, whose mmap failed with errno `cause`. */
struct error *refusal_to_map(uint64_t bytes, int cause, const struct permissions *permissions)
    MUST_CHECK;

/** What follows a sysctl command in a message: where to run it, or "". */
const char *permissions_sysctl_place(const struct permissions *permissions);
/** The command that raises the limit of locked memory, up to its number of bytes. */
const char *permissions_memlock_command(const struct permissions *permissions);
