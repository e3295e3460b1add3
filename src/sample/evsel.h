/* An evsel is what perf and the user call an event: something that takes samples. */
#pragma once

#include "sample/sample.h"

#include <linux/perf_event.h>

enum source {
    SOURCE_OTHER, /* gives no data addresses, or is none of those below */
    SOURCE_PEBS,
    SOURCE_IBS,
    SOURCE_TIMER,
    SOURCE_FAULTS,
};

enum cost_unit {
    COST_EVENTS,
    COST_NS,
    COST_CYCLES,
};

/** What the CPU is, as far as that changes the meaning of an attr. */
enum cpu_kind {
    CPU_INTEL_OR_UNKNOWN,
    CPU_AMD,
    CPU_NOT_X86,
};

/** Counts over an evsel's first samples in a file. They tell what an attr cannot: the same one
 *  gives latencies or addresses on some CPUs and kernels, and zeros on others. */
struct survey {
    uint32_t samples, with_access, with_weight, with_weight_and_level;
    bool is_closed; /* a sample has been passed on, so the evsel must stay what it is */
};

struct evsel {
    struct perf_event_attr attr;
    size_t index; /* among its recording's evsels */
    char *name;
    char *pmu; /* the name of the PMU behind attr.type, or NULL */
    enum cpu_kind cpu;
    struct survey survey;
    const struct evsel *leader; /* the one whose samples read this one's count, or NULL */

    /* Derived from the above by evsel_classify(). */
    enum source source;
    enum cost_unit cost_unit;
    enum access_op op;             /* the one operation that it samples, if it has one */
    enum register_state registers; /* in a user sample that comes with its address */
    bool measures_latency;
    bool is_watchpoint, is_tracepoint;
    bool is_l3_miss;         /* all that it samples missed L3 */
    bool tags_any_operation; /* and names a load or store wherever there was one */
    bool has_code_addresses; /* ADDR is a branch target or the like, and no data address */
    bool is_helper;          /* exists for another evsel's sake and has no cost of its own */
};

/* In the config of a software event, marks the rest as the id of a tracepoint. */
#define WRITTEN_TRACEPOINT (UINT64_C(1) << 32)

/** Fills in the derived members, and a name if there is none. */
void evsel_classify(struct evsel *evsel);

/** Counts a sample, as it came from the kernel, in the evsel's survey. */
void evsel_survey(struct evsel *evsel, const struct sample *sample);

/** NULL for SOURCE_OTHER. */
const char *source_name(enum source source);
const char *cost_unit_name(enum cost_unit unit);

/** Cycles; 0 if none were measured. */
static inline uint32_t sample_latency(const struct sample *sample)
{
    return sample->evsel->measures_latency ? (uint32_t)sample->weight : 0;
}

/** Cycles from the instruction's start to its end; 0 if none were measured. */
uint16_t sample_instruction_latency(const struct sample *sample);

/** The total that the sample stands for, in its evsel's cost unit. */
static inline uint64_t sample_cost(const struct sample *sample)
{
    return sample->evsel->measures_latency ? sample_latency(sample) * sample->period
                                           : sample->period;
}
