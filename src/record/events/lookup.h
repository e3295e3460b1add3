/* Looks up the names in perf's event syntax, and adds the events that they mean to a plan. */
#pragma once

#include "record/events/plan.h"
#include "source/pmu.h"

/** Appends the events of one -e. Their attrs only say what is counted; the plan adds the rest. */
struct error *events_add(struct plan *plan, const struct pmus *pmus,
                         const struct record_options *options, const char *text) MUST_CHECK;
