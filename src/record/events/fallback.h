/* Opens each planned event on trial, and drops the features that the kernel refuses. */
#pragma once

#include "record/events/plan.h"

/* Tasks that perf_event_open takes besides a thread's id. */
#define THIS_TASK 0
#define EVERY_TASK (-1)

/** As perf_event_open: a descriptor, or -1 with errno set. */
typedef int (*event_opener)(const struct perf_event_attr *attr, int task, int cpu, int leader);

/** The opener that asks the kernel. */
int event_open(const struct perf_event_attr *attr, int task, int cpu, int leader);

/** Takes out of the events what the kernel refuses, and no more, and notes each loss in the plan.
 *  Fails if an event opens in no form. Nothing stays open. */
struct error *plan_fall_back(struct plan *plan, event_opener opener) MUST_CHECK;
