#include "record/events/memory.h"

#include "arch/arch.h"
#include "base/word_list.h"

#include <inttypes.h>
#include <strings.h>

/* Cycles. Most hits in L1 and L2 are faster, and would crowd out the loads that hurt. */
#define DEFAULT_LOAD_THRESHOLD 30

#define TAG_LOADS "ldlat-loads"
#define TAG_STORES "ldlat-stores"
#define TAG_IBS "mem-ldst"

#define LATENCY_EVENT 0xcd
#define HASWELL_STORES 0x82d0
#define RETIRED_LOADS_EVENT 0xd1
#define L3_MISS_UMASK 0x20
#define GRACEMONT_DRAM_UMASK 0x80

static bool has_pebs(const struct pmu *pmu)
{
    return pmu->is_core && pmu->max_precision && pmu_has_event(pmu, EVENT_LOADS);
}

static struct error *refuse_source(const char *source, const char *cpus, const struct pmus *pmus)
{
    if (pmus_first_core(pmus)->is_absent)
        return error_new("%s needs the PMU of %s, and " NO_PMU_ADVICE, source, cpus);
    return error_new("%s needs %s, and a hypervisor, if there is one, that passes it on, but "
                     "this machine's PMU does not offer it; " TIMER_ADVICE,
                     source, cpus);
}

static struct error *pebs_events(const struct pmus *pmus, const struct record_options *options,
                                 struct buffer *out)
{
    uint64_t threshold =
        options->has_load_threshold ? options->load_threshold : DEFAULT_LOAD_THRESHOLD;
    bool is_offered = false;
    VEC_FOR(pmu, &pmus->all) {
        if (!has_pebs(pmu))
            continue;
        is_offered = true;
        if (options->operations != OP_STORE)
            buffer_printf(out, "%s%s/" EVENT_LOADS ",ldlat=%" PRIu64 "/P", out->size ? "," : "",
                          pmu->name, threshold);
        if (options->operations != OP_LOAD && pmu_has_event(pmu, EVENT_STORES))
            buffer_printf(out, "%s%s/" EVENT_STORES "/P", out->size ? "," : "", pmu->name);
    }
    if (!is_offered)
        return refuse_source("pebs", "an Intel CPU", pmus);
    return out->size ? NULL : error_new("this CPU's PEBS cannot sample stores; " TIMER_ADVICE);
}

struct error *source_events(enum source source, const struct pmus *pmus,
                            const struct record_options *options, struct buffer *out)
{
    if (source == SOURCE_PEBS)
        return pebs_events(pmus, options, out);
    if (source == SOURCE_IBS && !pmus_find(pmus, PMU_IBS))
        return refuse_source("ibs", "an AMD CPU", pmus);
    if (source == SOURCE_TIMER && !arch_of_host())
        return error_new("the timer source cannot read this CPU's code; use --source faults");
    static const char *const events[] = {[SOURCE_IBS] = (PMU_IBS "//"),
                                         [SOURCE_TIMER] = "cpu-clock",
                                         [SOURCE_FAULTS] = "page-faults"};
    buffer_puts(out, events[source]);
    return NULL;
}

bool memory_tag_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    if (strcasecmp(name, TAG_LOADS) == 0)
        return pmu_set_event(pmu, EVENT_LOADS, attr) &&
               pmu_set_field(pmu, "ldlat", DEFAULT_LOAD_THRESHOLD, attr) == SETTING_DONE;
    if (strcasecmp(name, TAG_STORES) == 0)
        return pmu_set_event(pmu, EVENT_STORES, attr);
    return strcasecmp(name, TAG_IBS) == 0 && strcmp(pmu->name, PMU_IBS) == 0;
}

static uint64_t config_of(const struct pmu *pmu, const char *event)
{
    struct perf_event_attr attr = {0};
    pmu_set_event(pmu, event, &attr);
    return attr.config;
}

/* 0 where no such event gives addresses. Later efficiency cores give the umask other meanings. */
static unsigned l3_miss_umask(const struct pmu *pmu)
{
    if (!has_pebs(pmu))
        return 0;
    if ((config_of(pmu, EVENT_LOADS) & 0xff) != LATENCY_EVENT)
        return name_is_among(pmu->generation, "gracemont,alderlake_hybrid") ? GRACEMONT_DRAM_UMASK
                                                                            : 0;
    if (*pmu->generation)
        return name_is_among(pmu->generation, "sandybridge,ivybridge") ? 0 : L3_MISS_UMASK;
    /* Before Linux 4.14 the generation has no name. */
    bool is_newer = config_of(pmu, EVENT_STORES) == HASWELL_STORES ||
                    pmu_has_event(pmu, EVENT_LOAD_HELPER) || pmu_is_hybrid(pmu);
    return is_newer ? L3_MISS_UMASK : 0;
}

/* Intel's two names are taken here as well, since libpfm4 may be older than the CPU. */
bool l3_miss_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    bool is_own_name = strcasecmp(name, EVENT_L3_MISS) == 0;
    if (!is_own_name &&
        !name_is_among(name, "mem_load_retired.l3_miss,mem_load_uops_retired.l3_miss"))
        return false;
    if (strcmp(pmu->name, PMU_IBS) == 0)
        return is_own_name && pmu_set_field(pmu, "l3missonly", 1, attr) == SETTING_DONE;
    unsigned umask = l3_miss_umask(pmu);
    return (is_own_name ? umask != 0 : umask == L3_MISS_UMASK) &&
           pmu_set_field(pmu, "event", RETIRED_LOADS_EVENT, attr) == SETTING_DONE &&
           pmu_set_field(pmu, "umask", umask, attr) == SETTING_DONE;
}

bool l3_miss_is(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    struct perf_event_attr own = {0};
    return attr->type == pmu->type && l3_miss_encode(pmu, EVENT_L3_MISS, &own) &&
           own.config == attr->config;
}

struct error *l3_miss_refusal(const struct pmus *pmus)
{
    return refuse_source(EVENT_L3_MISS, "Intel Haswell, AMD Zen 4 or later", pmus);
}

bool memory_event_or_pmu_exists(const char *name)
{
    return name_is_among(name,
                         EVENT_LOADS "," EVENT_STORES "," EVENT_LOAD_HELPER "," EVENT_L3_MISS) ||
           name_is_among(name, TAG_LOADS "," TAG_STORES "," TAG_IBS) ||
           name_is_among(name, "cpu,cpu_core,cpu_atom," PMU_IBS);
}
