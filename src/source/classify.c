#include "source/classify.h"

#include "base/word_list.h"
#include "source/intel_models.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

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

bool evsel_has_default_name(const struct evsel *evsel)
{
    OWNED_MEMORY char *name = default_name(&evsel->attr);
    return strcmp(name, evsel->name) == 0;
}

/* The last match wins, as an earlier source may claim all the events of a kind of PMU. */
static const struct source *guess_source(const struct evsel *evsel)
{
    const struct source *guess = &source_none;
    FOR_SOURCES(source) {
        if (source->matches(evsel))
            guess = source;
    }
    return guess;
}

/* The branch samples that perf makes from a trace hold their targets. All those that it makes from
 * Arm SPE have the attr of `cycles`, and differ only in their names. */
static bool has_code_addresses(const struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return !evsel->is_watchpoint;
    if (attr->type == PERF_TYPE_HW_CACHE)
        return (attr->config & 0xff) == PERF_COUNT_HW_CACHE_BPU;
    if (evsel->cpu == CPU_NOT_X86 && evsel_is_hardware(evsel, PERF_COUNT_HW_CPU_CYCLES))
        return name_is_among(evsel->name, "branch,branch-miss");
    return evsel_is_hardware(evsel, PERF_COUNT_HW_BRANCH_INSTRUCTIONS) ||
           evsel_is_hardware(evsel, PERF_COUNT_HW_BRANCH_MISSES);
}

/* x86 traps after the access. */
bool watchpoints_trap_before_access(const struct evsel *evsel)
{
    return evsel->cpu == CPU_NOT_X86;
}

static void interpret_watchpoint(struct evsel *evsel)
{
    uint32_t type = evsel->attr.bp_type;
    evsel->op = type == HW_BREAKPOINT_W ? OP_STORE : type == HW_BREAKPOINT_R ? OP_LOAD : OP_UNKNOWN;
    bool is_before = watchpoints_trap_before_access(evsel);
    evsel->ip = is_before ? IP_AT_ACCESS : IP_AFTER_ACCESS;
    evsel->registers = is_before ? REGISTERS_BEFORE : REGISTERS_AFTER;
}

/* On x86 a weight that comes with no level is something other than a latency. */
static bool weights_look_like_latencies(const struct evsel *evsel)
{
    const struct first_samples *first = &evsel->first_samples;
    return evsel->cpu == CPU_NOT_X86 ? first->with_weight && first->with_access
                                     : first->with_weight_and_level;
}

static void take_source(struct evsel *evsel, const struct source *source)
{
    evsel->source = source;
    evsel->ip = source->ip;
    evsel->registers = source->registers;
    evsel->tags_any_operation =
        source->tags_any_operation && evsel->attr.sample_type & PERF_SAMPLE_DATA_SRC;
}

void evsel_classify(struct evsel *evsel)
{
    const struct perf_event_attr *attr = &evsel->attr;
    if (!evsel->name)
        evsel->name = default_name(attr);
    evsel->is_auxiliary = evsel_is_software(evsel, PERF_COUNT_SW_DUMMY);
    evsel->is_watchpoint = attr->type == PERF_TYPE_BREAKPOINT && !(attr->bp_type & HW_BREAKPOINT_X);
    evsel->is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT ||
                           (attr->type == PERF_TYPE_SOFTWARE && attr->config & WRITTEN_TRACEPOINT);
    evsel->has_code_addresses = has_code_addresses(evsel);
    evsel->op = OP_UNKNOWN;
    evsel->is_l3_miss = evsel->cost_only_ranks = evsel->lacks_instruction_latency =
        evsel->reports_hitm = false;

    const struct source *source = evsel->stored.source ? evsel->stored.source : guess_source(evsel);
    take_source(evsel, source);
    evsel->keeps_estimated_misses = evsel->stored.is_l3_miss && source->l3_miss_stand_in;
    evsel->measures_latency = source == &source_none && weights_look_like_latencies(evsel);
    if (source->interpret && !source->interpret(evsel))
        take_source(evsel, &source_none);
    evsel->has_mixed_registers =
        source->ip == IP_UNRELATED ||
        (attr->precise_ip && evsel->cpu != CPU_NOT_X86 && attr->type != PERF_TYPE_SOFTWARE &&
         !evsel->is_watchpoint && !(attr->sample_type & PERF_SAMPLE_REGS_INTR));
    if (evsel->is_watchpoint)
        interpret_watchpoint(evsel);
    evsel->measures_latency &= (attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE) != 0;
    evsel->measures_retire_latency = attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT &&
                                     attr->precise_ip && evsel->cpu == CPU_INTEL_OR_UNKNOWN &&
                                     !source->tags_any_operation &&
                                     !intel_lacks_retire_latency(evsel->model);
    evsel->cost_unit = evsel->measures_latency ? source->latency_unit : evsel->source->period_unit;
    if (evsel->cost_unit == COST_CYCLES && evsel->cost_only_ranks)
        evsel->cost_unit = COST_WEIGHT;
}
