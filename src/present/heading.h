/* Prints the overview: the lines that start with # above a table, or the first tables of a JSON
 * document. */
#pragma once

#include "analyze/overview.h"
#include "present/output.h"

/** What text calls the event. */
const char *heading_event_label(const struct overview *overview,
                                const struct event_overview *event);
/** What the recordings lack. It comes first, and once. */
void heading_write_notes(struct output *out, const struct overview *overview);
/** What was sampled, what its cost means, and what was lost or filtered out. */
void heading_write_event(struct output *out, const struct overview *overview,
                         const struct event_overview *event);
/** Stands in for the headings where no event has a sample. */
void heading_write_no_samples(struct output *out);
/** Adds `recordings`, `notes` and `events`. */
void heading_add_json(struct output *out, const struct overview *overview);
