/* The totals of each recording and event, which every command prints as its heading. */
#pragma once

#include "analyze/totals.h"
#include "base/vec.h"
#include "source/source.h"

/** Strings are interned, and NULL where the recording does not say. */
struct recording_overview {
    const char *name, *command, *hostname, *arch, *os_release, *cpu;
    uint64_t start_ns, duration_ns; /* from its first sample to its last */
    uint64_t samples;
    uint64_t trace_gaps; /* places at which a hardware trace could not be followed */
};

/** A line on what a recording lacks. Both strings are interned. */
struct recording_note {
    const char *recording, *text;
};

struct recording_notes {
    VEC(struct recording_note) all;
};

static inline void recording_notes_clear(struct recording_notes *notes)
{
    vec_clear(&notes->all);
}

/** Events of one name are one event, however many recordings have them. */
struct event_overview {
    const char *name; /* interned */
    const struct source *source;
    enum cost_unit cost_unit;
    bool measures_latency;   /* and then cost is made of latencies */
    struct amount all, kept; /* before and after the filters */
    uint64_t examined;       /* samples of which it is known whether they made an access */
    uint64_t shim_cost;      /* of `all`, what heap tracking took */
    uint64_t lost, throttled;
    double missed_part; /* of the time, for want of a counter; the most of any recording */
    bool is_from_perf;
    bool has_estimates, has_estimated_latency; /* any sample of `all` */
    struct executions executions;              /* of `kept` */
    /* An event that stands for l3-miss keeps only the estimated misses. Of `all`, it left out: */
    bool keeps_estimated_misses;
    uint64_t hit_cost, unknown_level_cost;
};

struct overview {
    VEC(struct recording_overview) recordings;
    VEC(struct event_overview) events;
    struct recording_notes notes;
    bool has_data_mappings; /* perf records only those of code, unless it is asked */
    bool is_filtered;
    const char *why_none_kept; /* interned; NULL unless the filters dropped every sample */
    bool cost_is_weight;
};

static inline void overview_clear(struct overview *overview)
{
    vec_clear(&overview->recordings);
    vec_clear(&overview->events);
    recording_notes_clear(&overview->notes);
}

/** How many events have samples that the filters keep. */
static inline size_t overview_sampled_events(const struct overview *overview)
{
    size_t count = 0;
    VEC_FOR(event, &overview->events)
        count += event->kept.samples > 0;
    return count;
}
