/* The lines under an event's heading: how much of its cost has names, and how it divides by level.
 */
#pragma once

#include "analyze/overview.h"
#include "analyze/report/breakdown.h"
#include "analyze/report/coverage.h"
#include "present/output.h"

/** Nothing if it counts no access. */
void coverage_write_text(struct output *out, struct coverage coverage,
                         const struct event_overview *event, bool names_holders);
void breakdown_write_text(struct output *out, const struct breakdown *breakdown,
                          const struct event_overview *event, uint32_t event_index);
