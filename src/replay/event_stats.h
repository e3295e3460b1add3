/* Keeps the overview's events while recordings are read: which event each evsel adds to, and what
 * it has lost. Recordings merge by event name; two evsels of one recording never do. */
#pragma once

#include "analyze/overview.h"
#include "base/names.h"
#include "perfdata/recording.h"
#include "sample/record.h"

#define NO_EVENT UINT32_MAX

struct event_stats;

/** Borrows both. */
struct event_stats *event_stats_new(struct overview *overview, struct names *names);
void event_stats_free(struct event_stats *stats);

/** Borrows the recording until event_stats_end(). */
void event_stats_begin(struct event_stats *stats, const struct recording *recording);
bool event_stats_has_met(const struct event_stats *stats, const struct evsel *evsel);
/** Settles an evsel's event, at its first sample. The overview must have all samples before. */
void event_stats_meet(struct event_stats *stats, const struct evsel *evsel);
/** The index of the event of an evsel that it has met; NO_EVENT for a helper. */
uint32_t event_stats_event_of(const struct event_stats *stats, const struct evsel *evsel);
/** Takes an RECORD_LOST or RECORD_THROTTLE. */
void event_stats_add_loss(struct event_stats *stats, const struct record *record);
/** Adds the recording's losses to its events. `name` is for messages. */
void event_stats_end(struct event_stats *stats, const char *name);
