/* Fills in the overview's events while recordings are read: which event each evsel counts toward,
 * and how many samples it lost. Evsels of different recordings are one event if they have the same
 * name; two evsels of one recording never are. */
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
/** For each sample: the index of its event in the overview, or NO_EVENT for a helper's. */
uint32_t event_stats_event_of(struct event_stats *stats, const struct evsel *evsel);
/** Takes a RECORD_LOST or RECORD_THROTTLE. */
void event_stats_add_loss(struct event_stats *stats, const struct record *record);
/** Adds the recording's losses to its events. `name` is for messages. */
void event_stats_end(struct event_stats *stats, const char *name);
