/* Which events sample memory on this CPU: the sources, and l3-miss. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/events/pmu.h"
#include "record/options.h"

#define EVENT_LOADS "mem-loads"
#define EVENT_STORES "mem-stores"
#define EVENT_LOAD_HELPER "mem-loads-aux"
#define EVENT_L3_MISS "l3-miss"
#define PMU_IBS "ibs_op"

#define TIMER_ADVICE "--source timer works on any machine"
#define NO_PMU_ADVICE                                                                              \
    "this machine shows none, as is usual in virtual machines; --source timer works without one"

/** Appends the source's events as -e takes them, or says why the machine has none. */
struct error *source_events(enum source source, const struct pmus *pmus,
                            const struct record_options *options, struct buffer *out) MUST_CHECK;

/** Sets the attr's configs if the name is one of perf mem's, such as ldlat-loads, for this PMU. */
bool memory_tag_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);

/** Sets the attr's config if the name means loads that miss L3, and the PMU gives their address. */
bool l3_miss_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);
/** Whether the attr is what l3_miss_encode() gives. */
bool l3_miss_is(const struct pmu *pmu, const struct perf_event_attr *attr);
/** Says why l3-miss cannot work here. */
struct error *l3_miss_refusal(const struct pmus *pmus) MUST_CHECK;

/** Whether any CPU has a memory event, or a PMU for them, of this name. */
bool memory_event_or_pmu_exists(const char *name);
