/* As in perf, an evsel is one event of a recording: its attr, its name and their meaning. */
#pragma once

#include "sample/perf_abi.h"
#include "sample/sample.h"

/** The skid of a sample's ip, unless the kernel marks it as exact. */
enum ip_meaning {
    IP_AT_ACCESS,
    IP_AFTER_ACCESS, /* at the instruction that ran next */
    IP_UNRELATED,    /* some way past the access */
    IP_INTERRUPTED,  /* no access was sampled; one is recovered from the code around the ip */
};

enum cost_unit {
    COST_EVENTS,
    COST_NS,
    COST_CYCLES,
    COST_WEIGHT, /* cycles, but of an unknown part of the accesses: it only ranks them */
};

/** What the CPU is, as far as that changes the meaning of an attr. */
enum cpu_kind {
    CPU_INTEL_OR_UNKNOWN,
    CPU_AMD,
    CPU_NOT_X86,
};

/** As x86's CPUID has them; 0 if not known. */
struct cpu_model {
    unsigned family, number;
};

/** Counts over an event's first samples in a file. They tell what the attr cannot: the same attr
 *  gives latencies or addresses on some CPUs and kernels, and zeros on others. */
struct first_samples {
    uint32_t count, with_access, with_weight, with_weight_and_level;
    bool is_final; /* a sample has been passed on, so the event's meaning must not change */
};

/** What the recorder knew of an event from sysfs. Its recordings keep this. */
struct stored_source {
    const struct source *source; /* NULL if it is left to be guessed */
    bool is_l3_miss;
};

struct evsel {
    struct perf_event_attr attr;
    size_t index; /* among its recording's evsels */
    char *name;
    char *pmu; /* the name of the PMU behind attr.type, or NULL */
    enum cpu_kind cpu;
    struct cpu_model model;
    struct stored_source stored;
    struct first_samples first_samples;
    double missed_part;           /* of the time, in which other events had its counter */
    bool has_adjusted_callchains; /* a caller is at its call, not at the return address */
    const struct evsel *leader;   /* the one whose samples read this one's count, or NULL */

    /* Derived from the above by evsel_classify(). */
    const struct source *source; /* never NULL */
    enum ip_meaning ip;
    enum cost_unit cost_unit;
    enum access_op op;             /* the one operation that it samples, if it has one */
    enum register_state registers; /* in a user sample that comes with its address */
    /* Their pc may be the sampled instruction's, and the others those of the later interrupt. */
    bool has_mixed_registers;
    bool measures_latency, measures_retire_latency;
    bool cost_only_ranks; /* the period is no number of accesses */
    bool
        lacks_instruction_latency; /* and old kernels leave those bits of the weight as they were */
    bool reports_hitm;             /* although other samples of it say nothing of a snoop */
    bool is_watchpoint, is_tracepoint;
    bool is_l3_miss;             /* all that it samples missed L3 */
    bool keeps_estimated_misses; /* it samples anything, and reading keeps what seems to miss L3 */
    bool tags_any_operation;     /* a sample that is no load or store made no access */
    bool has_code_addresses;     /* ADDR is a branch target or the like, and no data address */
    bool is_auxiliary; /* dummy or mem-loads-aux: it serves other events, and has no cost */
};

/* In the config of a software event, marks the rest as the id of a tracepoint. */
#define WRITTEN_TRACEPOINT (UINT64_C(1) << 32)

static inline uint64_t evsel_tracepoint_id(const struct evsel *evsel)
{
    return evsel->attr.config & ~WRITTEN_TRACEPOINT;
}

/** Whether it is the generic event with this PERF_COUNT_SW_* or PERF_COUNT_HW_* number. */
bool evsel_is_software(const struct evsel *evsel, uint64_t config);
bool evsel_is_hardware(const struct evsel *evsel, uint32_t config);
bool evsel_is_on_pmu(const struct evsel *evsel, const char *pmu);
/** Whether it takes no samples of its own, and has its count read in its leader's. */
bool evsel_only_counts(const struct evsel *evsel);
/** Whether it takes samples with a data address or a data source. */
bool evsel_asks_for_accesses(const struct evsel *evsel);

/** Counts a sample as it came from the kernel. */
void first_samples_add(struct first_samples *first, const struct sample *sample);

/** For programs, to which a weight is cycles. */
const char *cost_unit_name(enum cost_unit unit);
/** For people. */
const char *cost_unit_word(enum cost_unit unit);

/** In its source's latency_unit; 0 if none was measured. */
static inline uint32_t sample_latency(const struct sample *sample)
{
    return sample->evsel->measures_latency ? (uint32_t)sample->weight : 0;
}

/** Likewise, from the instruction's start to its end. */
uint16_t sample_instruction_latency(const struct sample *sample);

/** The cycles since the instruction before it retired; 0 if none were measured. */
static inline uint16_t sample_retire_latency(const struct sample *sample)
{
    return sample->evsel->measures_retire_latency ? (uint16_t)(sample->weight >> 48) : 0;
}

/** The total that the sample stands for, in its evsel's cost unit. */
static inline uint64_t sample_cost(const struct sample *sample)
{
    const struct evsel *evsel = sample->evsel;
    uint64_t period = sample->period;
    if (evsel->missed_part > 0 && evsel->missed_part < 1)
        period = (uint64_t)MIN((double)period / (1 - evsel->missed_part) + 0.5, (double)INT64_MAX);
    if (!evsel->measures_latency)
        return period;
    /* An event that tags any operation times only loads. Its stores count as one cycle. */
    bool is_untimed = evsel->tags_any_operation && sample->access.op & OP_STORE;
    return MAX(sample_latency(sample), is_untimed) * period;
}
