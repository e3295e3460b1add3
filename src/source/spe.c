/* Arm's Statistical Profiling Extension. It follows one operation in a period, whatever its kind,
 * and writes what became of it to an AUX buffer. No interrupt is taken, so there are no registers.
 */
#include "source/source.h"

#include "base/file.h"
#include "base/text.h"
#include "base/word_list.h"

#include <strings.h>

/* Each PMU has a number after this, and serves one kind of core. */
#define PMU_NAME "arm_spe"
#define PERF_MEM_LOADS "spe-load"
#define PERF_MEM_STORES "spe-store"
#define PERF_MEM_BOTH "spe-ldst"

#define INJECTED_EVENTS                                                                            \
    "memory,l1d-miss,l1d-access,llc-miss,llc-access,tlb-miss,tlb-access,remote-access"

#define PERF_AUXTRACE_ARM_SPE 4

/* The events that `perf inject` makes of SPE have the attr of `cycles` but no period, or that of
 * `instructions` but nothing that perf would open it with. */
static bool is_injected(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (!(attr->sample_type & PERF_SAMPLE_DATA_SRC) || !(attr->sample_type & PERF_SAMPLE_WEIGHT) ||
        attr->sample_type & PERF_SAMPLE_READ || attr->precise_ip || attr->freq)
        return false;
    if (evsel_is_hardware(evsel, PERF_COUNT_HW_INSTRUCTIONS))
        return !attr->disabled && !attr->inherit;
    return evsel_is_hardware(evsel, PERF_COUNT_HW_CPU_CYCLES) &&
           (!attr->sample_period || name_is_among(evsel->name, INJECTED_EVENTS));
}

static bool matches(const struct evsel *evsel)
{
    if (evsel->attr.type < PERF_TYPE_MAX)
        return is_injected(evsel);
    return text_starts_with(evsel->pmu ? evsel->pmu : evsel->name, PMU_NAME);
}

static bool interpret(struct evsel *evsel)
{
    evsel->measures_latency = !evsel->has_code_addresses;
    return true;
}

static bool owns(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    (void)attr;
    return text_starts_with(pmu->name, PMU_NAME);
}

/* Without jitter, a period can fall in step with a loop and always pick the same instruction. */
static struct error *default_events(const struct source_request *request, struct buffer *out)
{
    VEC_FOR(pmu, &request->pmus->all) {
        if (owns(pmu, NULL))
            buffer_printf(out, "%s%s/%s%sjitter=1/", out->size ? "," : "", pmu->name,
                          request->operations == OP_STORE ? "" : "load_filter=1,",
                          request->operations == OP_LOAD ? "" : "store_filter=1,");
    }
    if (out->size)
        return NULL;
    return error_new("spe needs an Arm CPU that has it, and this machine shows none; on such a CPU "
                     "it takes the module arm_spe_pmu, a kernel without KPTI, and as a rule no "
                     "virtual machine. " PORTABLE_ADVICE);
}

/* As in perf, the PMUs' common name stands for all of them. */
static bool encode_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    if (!owns(pmu, attr))
        return false;
    bool has_loads = name_is_among(name, PERF_MEM_LOADS "," PERF_MEM_BOTH);
    bool has_stores = name_is_among(name, PERF_MEM_STORES "," PERF_MEM_BOTH);
    if (has_loads)
        pmu_set_field(pmu, "load_filter", 1, attr);
    if (has_stores)
        pmu_set_field(pmu, "store_filter", 1, attr);
    return has_loads || has_stores || strcasecmp(name, PMU_NAME) == 0;
}

/* Programs read the virtual counter, not the physical one. */
static void ask_for_ticks(const struct pmu *pmu, struct perf_event_attr *attr)
{
    pmu_set_field(pmu, "ts_enable", 1, attr);
    pmu_set_field(pmu, "pct_enable", 0, attr);
}

static uint64_t midr_of(unsigned cpu)
{
    OWNED_MEMORY char *path = string_format(
        "%s/devices/system/cpu/cpu%u/regs/identification/midr_el1", sysfs_root(), cpu);
    OWNED_MEMORY char *line = file_first_line(path);
    return line ? strtoull(line, NULL, 16) : 0;
}

static const struct source_aux aux = {
    .type = PERF_AUXTRACE_ARM_SPE,
    .default_period = 131072,
    .accesses_per_second = 500000000,
    .physical_field = "pa_enable",
    .ask_for_ticks = ask_for_ticks,
    .cpu_id = midr_of,
};

const struct source source_spe = {
    .name = "spe",
    .latency_unit = COST_CYCLES,
    .times_operand_waits = true,
    .matches = matches,
    .interpret = interpret,

    .is_automatic = true,
    .is_hardware = true,
    .aux = &aux,
    .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT,
    .least_period = 256,
    .period_step = 256,
    .most_period = 0xffffff00,
    .ldlat_field = "min_latency",
    .event_names = PMU_NAME "," PMU_NAME "_0," PERF_MEM_LOADS "," PERF_MEM_STORES "," PERF_MEM_BOTH,
    .default_events = default_events,
    .owns = owns,
    .encode_event = encode_event,

    .event_noun = "operation",
    .latency_scope = "each load and store, with its wait for operands",
    .least_period_warning = "the period of SPE is raised to this CPU's least",
    .ldlat_scope = "spe",
    .ldlat_note = "with ldlat, SPE drops quick stores as well as quick loads",
    .no_stack_reason = "SPE gives no registers or call stacks, so no callers or local variables "
                       "are named; " PORTABLE_SOURCE_OPTION " names them",
};
