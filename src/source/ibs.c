/* AMD's Instruction-Based Sampling. It tags one operation in a period, whatever its kind. */
#include "source/source.h"

#include <inttypes.h>
#include <strings.h>

#define PMU_NAME "ibs_op"
#define PERF_MEM_EVENT "mem-ldst"

/* The kernel hands these two core events to IBS when they are precise. */
#define CYCLES_EVENT 0x76
#define OPERATIONS_EVENT 0xc1

/* With it the period counts operations, and without it cycles. */
#define COUNT_OPERATIONS_FIELD "cnt_ctl"
#define COUNT_OPERATIONS_BIT (UINT64_C(1) << 19)

#define ZEN_3_FAMILY 0x19

#define LEAST_LDLAT 128
#define MOST_LDLAT 2048

/* No program runs this many sampled operations without touching memory. */
#define ENOUGH_OPERATIONS 200

static bool matches(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (!evsel_asks_for_accesses(evsel))
        return false;
    if (attr->type >= PERF_TYPE_MAX)
        return evsel_is_on_pmu(evsel, PMU_NAME);
    if (!attr->precise_ip || evsel->cpu == CPU_NOT_X86)
        return false;
    if (attr->type == PERF_TYPE_RAW)
        return attr->config == CYCLES_EVENT || attr->config == OPERATIONS_EVENT;
    return evsel->cpu == CPU_AMD && evsel_is_hardware(evsel, PERF_COUNT_HW_CPU_CYCLES) &&
           evsel->first_samples.with_access;
}

static bool counts_operations(const struct perf_event_attr *attr)
{
    if (attr->type >= PERF_TYPE_MAX)
        return attr->config & COUNT_OPERATIONS_BIT;
    return attr->type == PERF_TYPE_RAW && attr->config == OPERATIONS_EVENT;
}

/* Zen 3 never does. Of a CPU that the recording does not name, nothing is presumed. */
static bool reports_hitm(struct cpu_model model)
{
    bool is_zen_3 = model.family == ZEN_3_FAMILY &&
                    (model.number < 0x10 || (model.number >= 0x20 && model.number < 0x60));
    return model.family && !is_zen_3;
}

/* Before Linux 6.1, IBS gives the fields of a memory sample and leaves them empty. */
static bool interpret(struct evsel *evsel)
{
    const struct first_samples *first = &evsel->first_samples;
    evsel->measures_latency = first->with_access || first->count < ENOUGH_OPERATIONS;
    evsel->cost_only_ranks = !counts_operations(&evsel->attr);
    evsel->reports_hitm = reports_hitm(evsel->model);
    return evsel->measures_latency;
}

static struct error *default_events(const struct source_request *request, struct buffer *out)
{
    const struct pmu *pmu = pmus_find(request->pmus, PMU_NAME);
    if (!pmu)
        return source_refusal("ibs", "an AMD CPU", request->pmus);
    buffer_puts(out, pmu_has_field(pmu, COUNT_OPERATIONS_FIELD) ? PMU_NAME
                         "/" COUNT_OPERATIONS_FIELD "=1/"
                                                                : PMU_NAME "//");
    return NULL;
}

static bool owns(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    (void)attr;
    return strcmp(pmu->name, PMU_NAME) == 0;
}

static bool encode_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    if (!owns(pmu, attr))
        return false;
    bool is_known = strcasecmp(name, EVENT_L3_MISS) == 0
                        ? pmu_set_field(pmu, "l3missonly", 1, attr) == SETTING_DONE
                        : strcasecmp(name, PERF_MEM_EVENT) == 0;
    if (is_known)
        pmu_set_field(pmu, COUNT_OPERATIONS_FIELD, 1, attr);
    return is_known;
}

static struct error *check_ldlat(uint64_t ldlat)
{
    if (!ldlat || (ldlat >= LEAST_LDLAT && ldlat <= MOST_LDLAT))
        return NULL;
    return error_usage("IBS takes an ldlat from %d to %d cycles, or 0 for none, not %" PRIu64,
                       LEAST_LDLAT, MOST_LDLAT, ldlat);
}

const struct source source_ibs = {
    .name = "ibs",
    .ip = IP_UNRELATED,
    .latency_unit = COST_CYCLES,
    .tags_any_operation = true,
    .matches = matches,
    .interpret = interpret,

    .is_automatic = true,
    .is_hardware = true,
    .sample_type = MEMORY_SAMPLE_TYPE,
    .least_period = 144,
    .period_step = 16,
    .ldlat_field = "ldlat",
    .filter_field = "swfilt",
    .event_names = PMU_NAME "," PERF_MEM_EVENT "," EVENT_L3_MISS,
    .default_events = default_events,
    .owns = owns,
    .encode_event = encode_event,
    .check_ldlat = check_ldlat,

    .latency_scope = "loads that miss L1",
    .least_period_warning = "the period of IBS is raised to its least",
    .ldlat_scope = "ibs from Zen 5",
    .ldlat_note = "with ldlat, IBS on Zen 5 keeps only loads that also miss L3",
    .l3_miss_cpus = "AMD Zen 4",
    .cpu_wide_note = "this kernel's IBS cannot follow a task, so whole CPUs are sampled and other "
                     "tasks' samples dropped; before Linux 6.1 it gives no addresses either, "
                     "and " PORTABLE_SOURCE_OPTION " does",
};
