/* A source is a way to sample memory accesses, such as PEBS or a timer. Each is one constant
 * struct source, in a file of its own in this folder, and is listed in source.c. Code outside the
 * folder reads a source's members and never asks which source it has.
 *
 * `name`, `matches` and `default_events` are required. A source on a PMU also needs `owns` and
 * `sample_type`, and `least_period` needs its warning. Any other member may be zero. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "sample/evsel.h"
#include "source/pmu.h"

/* Names that sysfs gives the memory events of a core PMU. */
#define EVENT_LOADS "mem-loads"
#define EVENT_STORES "mem-stores"
#define EVENT_LOADS_AUX "mem-loads-aux"
/* memprof's own name, which each source encodes for its PMU. */
#define EVENT_L3_MISS "l3-miss"

#define MEMORY_SAMPLE_TYPE (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT)

/* For messages: the options that work without a PMU. */
#define PORTABLE_SOURCE_OPTION "--source timer"
#define EXACT_SOURCE_OPTION "--source faults"
#define NO_PMU_ADVICE                                                                              \
    "this machine shows none, as is usual in virtual machines; " PORTABLE_SOURCE_OPTION            \
    " works without one"
#define PORTABLE_ADVICE PORTABLE_SOURCE_OPTION " works on any machine"

/** What decides a source's default events. */
struct source_request {
    const struct pmus *pmus;
    enum access_op operations; /* -t */
    uint64_t ldlat;            /* --ldlat, or the source's default */
    bool can_decode;           /* memprof can read this machine's instructions */
};

/** Of a source whose samples come as packets in an AUX buffer. It takes no frequency. */
struct source_aux {
    uint32_t type; /* perf's number for the kind of trace */
    uint64_t default_period;
    uint64_t accesses_per_second; /* of a usual thread, to make a period of -F */
    const char *physical_field;   /* of its PMU's format: adds physical addresses */
    /** Has each record stamped with the counter that host_ticks_ordered() reads. */
    void (*ask_for_ticks)(const struct pmu *pmu, struct perf_event_attr *attr);
    /** What the packets' reader needs to know of this machine's CPU. */
    uint64_t (*cpu_id)(unsigned cpu);
};

struct source {
    const char *name; /* in --source, in JSON and in recordings */

    /* What its samples mean. `interpret` may refine the first two for one event. */
    enum ip_meaning ip;
    enum register_state registers;
    enum cost_unit period_unit, latency_unit;
    bool is_clock;            /* its period is CPU time; it needs a `least_period` */
    bool tags_any_operation;  /* it samples operations of all kinds, and says which are accesses */
    bool times_operand_waits; /* so a load's latency includes that of the loads that it waits for */
    bool sees_only_code;      /* it names the very instruction, and has no address or register */
    bool samples_first_touches; /* of each page, so cost says nothing of caches or of time */

    /** Whether an event is this source's, where the recording does not say. */
    bool (*matches)(const struct evsel *evsel);
    /** Sets what differs between its events, such as `op` and `measures_latency`. Returns false if
     *  this one gives no accesses after all; it is then read as having no source. */
    bool (*interpret)(struct evsel *evsel);

    /* How it is recorded. */
    bool is_automatic;                  /* `--source auto` tries it */
    bool is_hardware;                   /* it needs a PMU, and samples the kernel too by default */
    const struct source_aux *aux;       /* NULL if the kernel writes its samples */
    uint64_t sample_type;               /* beyond the fields of every event */
    uint64_t default_hz;                /* else 1000 on a PMU, and elsewhere every event */
    uint64_t least_period, period_step; /* the kernel would round to these without saying so */
    uint64_t most_period;               /* likewise */
    uint64_t default_ldlat;
    /* Fields of its PMU's format. */
    const char *ldlat_field;  /* lets any of its events take --ldlat */
    const char *filter_field; /* must be set for exclude_user and exclude_kernel to be accepted */
    const char
        *l3_miss_stand_in;   /* its software event that serves as EVENT_L3_MISS, by estimates */
    const char *event_names; /* with commas: its events and PMUs, on any CPU */

    /** Appends its default events in the syntax of -e, or says why this machine has none. */
    struct error *(*default_events)(const struct source_request *request, struct buffer *out);
    /** Whether an event to be opened is this source's. Without this, `matches` decides. */
    bool (*owns)(const struct pmu *pmu, const struct perf_event_attr *attr);
    /** Sets the attr's configs, if the name is one that the source gives an event of this PMU. */
    bool (*encode_event)(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);
    struct error *(*check_ldlat)(uint64_t ldlat);

    /* What the user is told. */
    const char *address_origin; /* "from the kernel". With it, the name stands for a sole event */
    const char *event_noun;     /* "page fault", as in "every page fault" */
    const char *cost_meaning;   /* a heading's sentence, where cost is the period */
    const char *cost_meaning_without_addresses;
    const char *latency_scope;        /* "loads that miss L1", where others have no latency */
    const char *least_period_warning; /* the period follows it */
    const char *kernel_only_warning;
    const char *ldlat_scope;     /* "the loads of pebs": where --ldlat has an effect */
    const char *no_ldlat_reason; /* why it has none, and what to use instead */
    const char *ldlat_note;      /* printed when --ldlat is in use */
    const char *no_stack_reason; /* why it has no stacks, and what to use instead */
    const char *l3_miss_cpus;    /* the first on which it has EVENT_L3_MISS */
    const char *cpu_wide_note;   /* with it, whole CPUs are sampled if a task cannot be followed */
};

/** In the order in which `--source auto` tries them. Ends with NULL. */
extern const struct source *const sources[];
#define FOR_SOURCES(source)                                                                        \
    for (const struct source *const *next_ = sources, *(source); ((source) = *next_); next_++)

/** Of every other event. It has no name, and is not among `sources`. */
extern const struct source source_none;
/** Of the samples that are made of a trace of instructions. Likewise. */
extern const struct source source_traced;
/** Stands for a source that a later release has stored. It too has no name. */
extern const struct source source_unknown;

/** In any letter case; NULL if there is none. */
const struct source *source_named(const char *name);
/** The source of an event that is to be opened. `pmu` is NULL for the kernel's own events. */
const struct source *source_of_attr(const struct pmu *pmu, const struct perf_event_attr *attr);
/** The period that the kernel makes of the one asked for. `least` is the PMU's own, or 0. */
uint64_t source_real_period(const struct source *source, uint64_t period, uint64_t least);
/** Appends `phrase` of each source for which it is not NULL, with `last` before the last of them
 *  and `between` between the others. */
void sources_list(const char *(*phrase)(const struct source *), const char *between,
                  const char *last, struct buffer *out);

/** Sets the attr's configs, if any source knows the name as an event of this PMU. */
bool sources_encode_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr);
/** Whether some CPU has a memory event, or a PMU for them, of this name. */
bool sources_know_name(const char *name);

/** Says that `what` needs `cpus`, and what works in its place. */
struct error *source_refusal(const char *what, const char *cpus, const struct pmus *pmus)
    MUST_CHECK;
/** Says why EVENT_L3_MISS cannot work here. */
struct error *l3_miss_refusal(const struct pmus *pmus) MUST_CHECK;
