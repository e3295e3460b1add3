/* The kernel's tracepoints, as tracefs lists them. */
#pragma once

#include "base/error.h"
#include "base/spelling.h"
#include "base/vec.h"
#include "perfdata/tracing_data.h"
#include "record/events/plan.h"

struct tracepoint {
    char *name; /* subsystem:event */
    uint64_t id;
};

struct tracepoints {
    VEC(struct tracepoint) all;
};

/** Appends those that match; the names may have wildcards. Fails if tracefs cannot be read. */
struct error *tracepoints_find(const char *subsystem, const char *event, struct tracepoints *found)
    MUST_CHECK;
void tracepoints_clear(struct tracepoints *tracepoints);
/** Reads the formats of the tracepoints whose fields the plan samples. */
void tracepoints_read_formats(const struct plan *plan, struct tracing_data *out);
void tracepoints_offer(struct spelling *spelling);
