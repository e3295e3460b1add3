/* Decides how an event samples: its rate, its privilege levels and what a sample holds. */
#pragma once

#include "record/events/plan.h"
#include "source/pmu.h"

#define STACK_BYTES 16384
/* Without unwinding, address recovery still reads the innermost frame. */
#define FRAME_BYTES 1024

/** Makes the attr one that follows a task and its children from exec, with the common fields. */
void event_attr_start(struct perf_event_attr *attr);
/** Completes an event that events_add() made. Its own settings beat the options. */
struct error *event_attr_complete(struct plan *plan, struct planned_event *event,
                                  const struct pmus *pmus, const struct record_options *options)
    MUST_CHECK;
