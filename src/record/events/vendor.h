/* The names that CPU vendors give their events, such as mem_load_retired.l3_miss. libpfm4 has the
 * lists. The first call briefly changes the environment, so make it while there is one thread. */
#pragma once

#include "source/pmu.h"

/** Sets the attr's configs; false if the core PMU has no such event. */
bool vendor_event_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);
bool vendor_has_list(const struct pmu *pmu);
/** Whether any CPU has the event. */
bool vendor_event_exists(const char *name);
/** Offers the PMU's names, or every CPU's if it is absent. */
void vendor_events_offer(const struct pmu *pmu, struct spelling *spelling);
