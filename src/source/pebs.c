/* Intel's Precise Event-Based Sampling: a precise event of a core PMU. The CPU gives the address,
 * and for a few events the latency and the level too. */
#include "source/source.h"

#include "base/word_list.h"
#include "source/intel_models.h"

#include <inttypes.h>
#include <strings.h>

/* Most hits in L1 and L2 are faster, and would crowd out the loads that hurt. */
#define DEFAULT_LDLAT 30

#define PERF_MEM_LOADS "ldlat-loads"
#define PERF_MEM_STORES "ldlat-stores"

/* Event selects. */
#define LATENCY_EVENT 0xcd
#define ACCESS_EVENT 0xd0
#define RETIRED_LOADS_EVENT 0xd1
#define L3_MISS_LOADS_EVENT 0xd3
#define OTHER_LOADS_EVENT 0xd4

/* Codes: umask << 8 | event select. */
#define LOADS_AUX 0x8203
#define LOADS 0x01cd
#define NEHALEM_LOADS 0x100b
#define NEHALEM_L3_MISS 0x10cb
#define HASWELL_STORES 0x82d0
#define ATOM_LOADS 0x05d0
#define ATOM_STORES 0x06d0
#define L3_MISS 0x20d1
#define GRACEMONT_DRAM_HIT 0x80d1

/* Later families, from Nova Lake, give L3_MISS another meaning. */
#define GENERATIONS_WITH_L3_MISS                                                                   \
    "haswell,broadwell,skylake,icelake,sapphire_rapids,granite_rapids,alderlake_hybrid,"           \
    "meteorlake_hybrid,lunarlake_hybrid,arrowlake_h_hybrid,pantherlake_hybrid"

static bool matches(const struct evsel *evsel)
{
    uint32_t type = evsel->attr.type;
    if (evsel->cpu != CPU_INTEL_OR_UNKNOWN)
        return false;
    if (type < PERF_TYPE_MAX)
        return type == PERF_TYPE_RAW;
    return evsel_is_on_pmu(evsel, "cpu") || evsel_is_on_pmu(evsel, "cpu_core") ||
           evsel_is_on_pmu(evsel, "cpu_atom") || evsel_is_on_pmu(evsel, "cpu_lowpower");
}

static enum access_op operation_of(unsigned code)
{
    unsigned event = code & 0xff;
    /* The umask's lowest bit selects loads, and the next one stores. */
    enum access_op selected = code >> 8 & OP_MODIFY;
    if (event == LATENCY_EVENT || event == ACCESS_EVENT)
        return selected == OP_MODIFY ? OP_UNKNOWN : selected;
    bool is_load = code == NEHALEM_LOADS || (event > ACCESS_EVENT && event <= OTHER_LOADS_EVENT);
    return is_load ? OP_LOAD : OP_UNKNOWN;
}

/* A user can give an event any name, so the name decides only for the codes that mean an L3 miss
 * on some CPUs and something else on others. Offcore events, which have a config1, are such. */
static bool counts_l3_misses(const struct evsel *evsel, unsigned code)
{
    const char *name = evsel->name;
    unsigned event = code & 0xff;
    if (code == L3_MISS && evsel->model.family > INTEL_CORE_FAMILY)
        return false;
    if (code == L3_MISS)
        return !evsel_is_on_pmu(evsel, "cpu_atom") && !strcasestr(name, "uops_retired.hitm");
    bool is_offcore = evsel->attr.config1 && operation_of(code) == OP_UNKNOWN;
    if (code == GRACEMONT_DRAM_HIT || code == NEHALEM_L3_MISS || event == OTHER_LOADS_EVENT ||
        is_offcore)
        return strcasestr(name, EVENT_L3_MISS) || strcasestr(name, "l3_miss") ||
               strcasestr(name, "llc_miss") || strcasestr(name, "dram_hit");
    return event == L3_MISS_LOADS_EVENT;
}

/* Other events may fill in a weight too, but it is no latency, and comes with no level. */
static bool measures_latency(const struct evsel *evsel, unsigned code)
{
    const struct first_samples *first = &evsel->first_samples;
    if ((code & 0xff) == LATENCY_EVENT || code == NEHALEM_LOADS || code == ATOM_LOADS ||
        code == ATOM_STORES)
        return first->count ? first->with_weight : evsel->attr.precise_ip;
    /* Stores before Sapphire Rapids: they have a level, and a weight only in a transaction. */
    if ((code & 0xff) == ACCESS_EVENT && !evsel_is_on_pmu(evsel, "cpu_atom"))
        return false;
    return first->with_weight_and_level && !evsel->is_l3_miss;
}

static bool interpret(struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    unsigned code = matches(evsel) ? attr->config & 0xffff : 0;
    bool is_pebs = attr->precise_ip && evsel_asks_for_accesses(evsel);
    evsel->is_auxiliary |= code == LOADS_AUX;
    if (is_pebs) {
        evsel->op = operation_of(code);
        evsel->is_l3_miss = evsel->stored.is_l3_miss || counts_l3_misses(evsel, code);
        if (attr->precise_ip == 1)
            evsel->ip = IP_AFTER_ACCESS;
        /* With REGS_USER alone, most kernels give the registers of the later interrupt. */
        if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
            evsel->registers = REGISTERS_AFTER;
    }
    /* `perf record -W` gives latencies without addresses. */
    evsel->measures_latency = measures_latency(evsel, code);
    /* These follow loads at random, and count only those. */
    evsel->cost_only_ranks = code == LOADS || code == NEHALEM_LOADS;
    evsel->lacks_instruction_latency = intel_lacks_instruction_latency(evsel->model);
    return is_pebs;
}

static bool has_pebs(const struct pmu *pmu)
{
    return pmu->is_core && pmu->max_precision && pmu_has_event(pmu, EVENT_LOADS);
}

static struct error *default_events(const struct source_request *request, struct buffer *out)
{
    bool is_offered = false;
    VEC_FOR(pmu, &request->pmus->all) {
        if (!has_pebs(pmu))
            continue;
        is_offered = true;
        if (request->operations != OP_STORE)
            buffer_printf(out, "%s%s/" EVENT_LOADS ",ldlat=%" PRIu64 "/P", out->size ? "," : "",
                          pmu->name, request->ldlat);
        if (request->operations != OP_LOAD && pmu_has_event(pmu, EVENT_STORES))
            buffer_printf(out, "%s%s/" EVENT_STORES "/P", out->size ? "," : "", pmu->name);
    }
    if (!is_offered)
        return source_refusal("pebs", "an Intel CPU", request->pmus);
    return out->size ? NULL : error_new("this CPU's PEBS cannot sample stores; " PORTABLE_ADVICE);
}

static bool owns(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    return pmu->is_core && attr->precise_ip && pmu_has_event(pmu, EVENT_LOADS);
}

static uint64_t config_of(const struct pmu *pmu, const char *event)
{
    struct perf_event_attr attr = {0};
    pmu_set_event(pmu, event, &attr);
    return attr.config;
}

/* 0 where no such event gives addresses. Later efficiency cores give the umask other meanings. */
static unsigned l3_miss_code(const struct pmu *pmu)
{
    if (!has_pebs(pmu))
        return 0;
    if ((config_of(pmu, EVENT_LOADS) & 0xff) != LATENCY_EVENT)
        return name_is_among(pmu->generation, "gracemont,alderlake_hybrid") ? GRACEMONT_DRAM_HIT
                                                                            : 0;
    if (*pmu->generation)
        return name_is_among(pmu->generation, GENERATIONS_WITH_L3_MISS) ? L3_MISS : 0;
    /* Before Linux 4.14 the generation has no name. */
    bool is_newer = config_of(pmu, EVENT_STORES) == HASWELL_STORES ||
                    pmu_has_event(pmu, EVENT_LOADS_AUX) || pmu_is_hybrid(pmu);
    return is_newer ? L3_MISS : 0;
}

/* Intel's two names for an L3 miss are taken here too, since libpfm4 may be older than the CPU. */
static bool encode_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    if (strcasecmp(name, PERF_MEM_LOADS) == 0)
        return pmu_set_event(pmu, EVENT_LOADS, attr) &&
               pmu_set_field(pmu, "ldlat", DEFAULT_LDLAT, attr) == SETTING_DONE;
    if (strcasecmp(name, PERF_MEM_STORES) == 0)
        return pmu_set_event(pmu, EVENT_STORES, attr);
    bool is_intels = name_is_among(name, "mem_load_retired.l3_miss,mem_load_uops_retired.l3_miss");
    if (!is_intels && strcasecmp(name, EVENT_L3_MISS) != 0)
        return false;
    unsigned code = l3_miss_code(pmu);
    return (is_intels ? code == L3_MISS : code != 0) &&
           pmu_set_field(pmu, "event", RETIRED_LOADS_EVENT, attr) == SETTING_DONE &&
           pmu_set_field(pmu, "umask", code >> 8, attr) == SETTING_DONE;
}

const struct source source_pebs = {
    .name = "pebs",
    .latency_unit = COST_CYCLES,
    .matches = matches,
    .interpret = interpret,

    .is_automatic = true,
    .is_hardware = true,
    .sample_type = MEMORY_SAMPLE_TYPE | PERF_SAMPLE_REGS_INTR,
    .default_ldlat = DEFAULT_LDLAT,
    .event_names = "cpu,cpu_core,cpu_atom," EVENT_LOADS "," EVENT_STORES "," EVENT_LOADS_AUX
                   "," EVENT_L3_MISS "," PERF_MEM_LOADS "," PERF_MEM_STORES,
    .default_events = default_events,
    .owns = owns,
    .encode_event = encode_event,

    .ldlat_scope = "the loads of pebs",
    .l3_miss_cpus = "Intel Haswell",
};
