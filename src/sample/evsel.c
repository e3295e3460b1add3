#include "sample/evsel.h"

#include "base/text.h"
#include "sample/data_source.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

/* Intel's events, as umask << 8 | event. */
#define INTEL_CODE_MASK 0xffff
#define INTEL_LOADS_AUX 0x8203
#define INTEL_NEHALEM_LOADS 0x100b
#define INTEL_ATOM_LOADS 0x05d0
#define INTEL_ATOM_STORES 0x06d0
#define INTEL_L3_MISS 0x20d1
#define INTEL_LATENCY_EVENT 0xcd
#define INTEL_ACCESS_EVENT 0xd0
#define INTEL_LAST_LOAD_EVENT 0xd4
/* Made precise, these two of AMD's are handed to IBS. */
#define AMD_CYCLES 0x76
#define AMD_OPERATIONS 0xc1

/* No program runs this many sampled operations without touching memory. */
#define ENOUGH_OPERATIONS 200

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_fault(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* On a hybrid CPU the upper half of the config names the PMU. */
static bool is_generic(const struct perf_event_attr *attr, uint32_t config)
{
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == config;
}

static bool is_named(const struct evsel *evsel, const char *part)
{
    return strcasestr(evsel->name, part) != NULL;
}

/* Some files list no PMUs, but then the event's name starts with its own. */
static bool is_on_pmu(const struct evsel *evsel, const char *prefix)
{
    return text_starts_with(evsel->pmu ? evsel->pmu : evsel->name, prefix);
}

static bool is_intel_event(const struct evsel *evsel)
{
    uint32_t type = evsel->attr.type;
    return evsel->cpu == CPU_INTEL_OR_UNKNOWN &&
           (type == PERF_TYPE_RAW || (type >= PERF_TYPE_MAX && is_on_pmu(evsel, "cpu")));
}

/* 0 for an event that is not one of an Intel core's. */
static unsigned intel_code(const struct evsel *evsel)
{
    return is_intel_event(evsel) ? evsel->attr.config & INTEL_CODE_MASK : 0;
}

static bool is_ibs(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (attr->type >= PERF_TYPE_MAX)
        return is_on_pmu(evsel, "ibs_op");
    if (!attr->precise_ip || evsel->cpu == CPU_NOT_X86)
        return false;
    if (attr->type == PERF_TYPE_RAW)
        return attr->config == AMD_CYCLES || attr->config == AMD_OPERATIONS;
    return evsel->cpu == CPU_AMD && is_generic(attr, PERF_COUNT_HW_CPU_CYCLES) &&
           evsel->survey.with_access;
}

/* A sysfs tree may describe the page-fault event as a core's, to run the hardware path anywhere. */
static bool is_stand_in(const struct evsel *evsel)
{
    return is_fault(&evsel->attr) && evsel->attr.precise_ip &&
           (evsel->attr.config1 || is_named(evsel, "mem-loads") || is_named(evsel, "mem-stores") ||
            text_starts_with(evsel->name, "cpu"));
}

/* Before Linux 6.1, IBS gives the fields of a memory sample and leaves them empty. */
static bool is_ibs_without_accesses(const struct evsel *evsel)
{
    return !evsel->survey.with_access && evsel->survey.samples >= ENOUGH_OPERATIONS;
}

static enum source source_of(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (is_clock(attr))
        return SOURCE_TIMER;
    /* Its count is read in its leader's samples, which say nothing of where it grew. */
    if (attr->sample_type & PERF_SAMPLE_READ && !attr->sample_period)
        return SOURCE_OTHER;
    if (is_fault(attr))
        return is_stand_in(evsel) ? SOURCE_PEBS : SOURCE_FAULTS;
    if (!(attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)))
        return SOURCE_OTHER;
    if (is_ibs(evsel))
        return is_ibs_without_accesses(evsel) ? SOURCE_OTHER : SOURCE_IBS;
    return is_intel_event(evsel) && attr->precise_ip ? SOURCE_PEBS : SOURCE_OTHER;
}

static enum access_op operation_of(const struct evsel *evsel)
{
    if (evsel->is_watchpoint) {
        uint32_t type = evsel->attr.bp_type;
        return type == HW_BREAKPOINT_W ? OP_STORE : type == HW_BREAKPOINT_R ? OP_LOAD : OP_UNKNOWN;
    }
    if (evsel->source != SOURCE_PEBS)
        return OP_UNKNOWN;
    unsigned code = intel_code(evsel), event = code & 0xff;
    /* The umask's lowest bit selects loads, and the next one stores. */
    enum access_op selected = code >> 8 & OP_MODIFY;
    if (event == INTEL_LATENCY_EVENT || event == INTEL_ACCESS_EVENT)
        return selected == OP_MODIFY ? OP_UNKNOWN : selected;
    if (code == INTEL_NEHALEM_LOADS || is_named(evsel, "mem-loads") ||
        (event > INTEL_ACCESS_EVENT && event <= INTEL_LAST_LOAD_EVENT))
        return OP_LOAD;
    return is_named(evsel, "mem-stores") ? OP_STORE : OP_UNKNOWN;
}

/* On E-cores the P-cores' code for an L3 miss counts modified lines instead. */
static bool is_l3_miss(const struct evsel *evsel)
{
    if (evsel->source != SOURCE_PEBS)
        return false;
    if (is_named(evsel, "l3-miss") || is_named(evsel, "l3_miss") || is_named(evsel, "llc_miss") ||
        is_named(evsel, "dram_hit"))
        return true;
    return intel_code(evsel) == INTEL_L3_MISS && !is_on_pmu(evsel, "cpu_atom") &&
           !is_named(evsel, "hitm");
}

/* Other PEBS events may fill in a weight too, but it is no latency, and comes with no level. */
static bool measures_latency(const struct evsel *evsel)
{
    const struct survey *survey = &evsel->survey;
    if (!(evsel->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE))
        return false;
    if (evsel->source == SOURCE_IBS)
        return true;
    unsigned code = intel_code(evsel);
    if ((code & 0xff) == INTEL_LATENCY_EVENT || code == INTEL_NEHALEM_LOADS ||
        code == INTEL_ATOM_LOADS || code == INTEL_ATOM_STORES)
        return survey->samples ? survey->with_weight : evsel->attr.precise_ip;
    /* Stores before Sapphire Rapids: they have a level, and a weight only in a transaction. */
    if ((code & 0xff) == INTEL_ACCESS_EVENT && !is_on_pmu(evsel, "cpu_atom"))
        return false;
    if (evsel->cpu == CPU_NOT_X86 || is_named(evsel, "mem-loads"))
        return survey->with_weight && survey->with_access;
    return survey->with_weight_and_level && !evsel->is_l3_miss;
}

/* With REGS_USER alone, most PEBS kernels give the registers of the later interrupt. */
static enum register_state registers_of(const struct evsel *evsel)
{
    if (is_fault(&evsel->attr))
        return REGISTERS_BEFORE;
    if (evsel->is_watchpoint)
        return evsel->cpu == CPU_NOT_X86 ? REGISTERS_BEFORE : REGISTERS_AFTER;
    return evsel->source == SOURCE_PEBS && evsel->attr.sample_type & PERF_SAMPLE_REGS_INTR
               ? REGISTERS_AFTER
               : REGISTERS_UNRELATED;
}

/* The branch samples that perf makes from a trace hold their targets. */
static bool has_code_addresses(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return !evsel->is_watchpoint;
    return is_generic(attr, PERF_COUNT_HW_BRANCH_INSTRUCTIONS) ||
           is_generic(attr, PERF_COUNT_HW_BRANCH_MISSES) || text_starts_with(evsel->name, "branch");
}

static char *default_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    uint64_t config = attr->config;
    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)config < COUNT_OF(hardware))
        return string_copy(hardware[(uint32_t)config]);
    if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        return string_copy(software[config]);
    if (attr->type == PERF_TYPE_RAW)
        return string_format("r%" PRIx64, config);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return string_format("mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
    return string_format("type%" PRIu32 "/0x%" PRIx64 "/", attr->type, config);
}

void evsel_classify(struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (!evsel->name)
        evsel->name = default_name(attr);
    evsel->is_helper = is_software(attr, PERF_COUNT_SW_DUMMY) ||
                       intel_code(evsel) == INTEL_LOADS_AUX || is_named(evsel, "mem-loads-aux");
    evsel->is_watchpoint = attr->type == PERF_TYPE_BREAKPOINT && !(attr->bp_type & HW_BREAKPOINT_X);
    evsel->is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT ||
                           (attr->type == PERF_TYPE_SOFTWARE && attr->config & WRITTEN_TRACEPOINT);
    evsel->source = source_of(evsel);
    evsel->op = operation_of(evsel);
    evsel->registers = registers_of(evsel);
    evsel->is_l3_miss = is_l3_miss(evsel);
    evsel->tags_any_operation =
        evsel->source == SOURCE_IBS && attr->sample_type & PERF_SAMPLE_DATA_SRC;
    evsel->has_code_addresses = has_code_addresses(evsel);
    evsel->measures_latency = measures_latency(evsel);
    if (evsel->measures_latency)
        evsel->cost_unit = COST_CYCLES;
    else
        evsel->cost_unit = evsel->source == SOURCE_TIMER ? COST_NS : COST_EVENTS;
}

void evsel_survey(struct evsel *evsel, const struct sample *sample)
{
    struct survey *survey = &evsel->survey;
    bool has_weight = (uint32_t)sample->weight != 0;
    survey->samples++;
    survey->with_access += sample->access.address || data_source_op(sample->data_source);
    survey->with_weight += has_weight;
    survey->with_weight_and_level += has_weight && data_source_has_level(sample->data_source);
}

const char *source_name(enum source source)
{
    static const char *const names[] = {[SOURCE_PEBS] = "pebs",
                                        [SOURCE_IBS] = "ibs",
                                        [SOURCE_TIMER] = "timer",
                                        [SOURCE_FAULTS] = "faults"};
    return names[source];
}

const char *cost_unit_name(enum cost_unit unit)
{
    static const char *const names[] = {
        [COST_EVENTS] = "events", [COST_NS] = "ns", [COST_CYCLES] = "cycles"};
    return names[unit];
}

uint16_t sample_instruction_latency(const struct sample *sample)
{
    const struct evsel *evsel = sample->evsel;
    bool has_one = evsel->measures_latency && evsel->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
    return has_one ? (uint16_t)(sample->weight >> 32) : 0;
}
