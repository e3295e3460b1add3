/* The messages about a plan: the line that names its source and rate, notes and warnings. */
#pragma once

#include "record/events/plan.h"

/** Appends the source and its rate. */
void plan_describe(const struct plan *plan, struct buffer *out);
/** Prints the description and the notes on stderr; if quiet, only the warnings. */
void plan_announce(const struct plan *plan, bool is_quiet);
void plan_print_notes(const struct plan *plan, bool is_quiet);
/** Warns in the plan of settings that have no effect or would sample almost nothing. */
void plan_add_hints(struct plan *plan, const struct record_options *options);
/** After a recording with next to no samples, says on stderr how to get more. */
void plan_explain_few_samples(const struct plan *plan, uint64_t samples);
