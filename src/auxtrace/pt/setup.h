/* How an Intel PT trace was recorded: AUXTRACE_INFO, and the config of its event. */
#pragma once

#include "arch/intel_pt.h"
#include "auxtrace/decoder.h"

struct trace_setup {
    struct evsel *event; /* or NULL */
    struct time_conversion time;
    struct trace_clock_settings clock;
    bool has_time;     /* that can be matched with the records' */
    bool has_outcomes; /* of branches, without which no code can be followed */
    bool is_snapshot;
};

/** False if the recording does not say enough. */
bool trace_setup_read(const struct aux_session *session, struct trace_setup *out);
/** Roughly, if the recording has no conversion. */
uint64_t trace_setup_ticks(const struct trace_setup *setup, uint64_t ns);
