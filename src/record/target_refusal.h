/* The refusals that come from what is sampled, not from the event. Each function takes the errno
 * of perf_event_open, and returns NULL if the target does not explain it. */
#pragma once

#include "record/refusal.h"

#include <sys/types.h>

struct error *refusal_of_whole_cpus(int cause, const struct permissions *permissions) MUST_CHECK;
struct error *refusal_to_attach(pid_t task, int cause, const struct permissions *permissions)
    MUST_CHECK;
