#include "record/events/attr.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/word_list.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

/* A rate, not a period, since a hardware event is a thousand times commoner in some programs. */
#define HARDWARE_HZ 1000
#define SLOW_CLOCK_HZ 1000
#define DEFAULT_MAX_HZ 100000

#define LEAST_GOLDEN_COVE_PERIOD 128 /* at the highest precision */
/* From Golden Cove and Gracemont, the highest precision confines events to one counter. Two such
 * events take turns on it, and each misses half of the run. */
#define USUAL_PRECISION 2

void event_attr_start(struct perf_event_attr *attr)
{
    attr->size = sizeof *attr;
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr->read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
    attr->disabled = attr->enable_on_exec = attr->inherit = 1;
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = RECORDING_CLOCK;
}

static bool is_hardware(const struct planned_event *event, const struct pmu *pmu)
{
    return pmu && (pmu->is_core || event->source->is_hardware);
}

static bool is_l3_miss(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    struct perf_event_attr own = {0};
    return attr->type == pmu->type && sources_encode_event(pmu, EVENT_L3_MISS, &own) &&
           own.config == attr->config;
}

/* Without precision these events have no address. */
static bool needs_precision(const struct pmu *pmu, const struct perf_event_attr *attr)
{
    return pmu->is_core && (pmu_is_event(pmu, EVENT_LOADS, attr) ||
                            pmu_is_event(pmu, EVENT_STORES, attr) || is_l3_miss(pmu, attr));
}

static void set_precision(struct planned_event *event, const struct pmu *pmu)
{
    struct perf_event_attr *attr = &event->attr;
    const struct event_modifiers *asked = &event->modifiers;
    bool is_needed = needs_precision(pmu, attr);
    event->is_auxiliary = pmu_is_event(pmu, EVENT_LOADS_AUX, attr);
    event->needs_precision = is_needed || (asked->precision && !asked->highest_precision);
    if (asked->highest_precision || ((is_needed || event->is_auxiliary) && !asked->precision))
        attr->precise_ip = MIN(pmu->max_precision, USUAL_PRECISION);
    else
        attr->precise_ip = asked->precision;
}

static struct error *set_ldlat(struct plan *plan, struct planned_event *event,
                               const struct pmu *pmu, const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    const struct source *source = event->source;
    const char *field = pmu_is_event(pmu, EVENT_LOADS, attr) ? "ldlat" : source->ldlat_field;
    if (!field || !pmu_has_field(pmu, field))
        return NULL;
    bool is_given = options->has_ldlat && !event->has_own_ldlat;
    uint64_t ldlat = is_given ? options->ldlat : pmu_field(pmu, field, attr);
    if (source->check_ldlat)
        TRY(source->check_ldlat(ldlat));
    if (is_given && pmu_set_field(pmu, field, ldlat, attr) != SETTING_DONE)
        return error_usage("--ldlat %" PRIu64 " is too large for %s", ldlat, pmu->name);
    if (ldlat && source->ldlat_note)
        plan_note(plan, "%s", source->ldlat_note);
    event->takes_ldlat = true;
    event->ldlat = ldlat;
    return NULL;
}

/* With a fixed period the field is left out: asked for it, a software event samples every time. */
static void set_frequency(struct plan *plan, struct planned_event *event, uint64_t hz)
{
    uint64_t most =
        (uint64_t)file_number("/proc/sys/kernel/perf_event_max_sample_rate", DEFAULT_MAX_HZ);
    if (hz > most && hz != HIGHEST_FREQUENCY)
        plan_warn(plan, "kernel.perf_event_max_sample_rate lowers the rate to %" PRIu64, most);
    if (event->source->is_clock)
        most = MIN(most, NS_PER_SECOND / event->source->least_period);
    event->attr.freq = 1;
    event->attr.sample_freq = MIN(hz, most);
    event->attr.sample_type |= PERF_SAMPLE_PERIOD;
}

/* A period that the kernel changed without saying so would falsify the cost. */
static void set_period(struct plan *plan, struct planned_event *event, const struct pmu *pmu,
                       uint64_t period)
{
    const struct source *source = event->source;
    uint64_t real = source_real_period(source, period, pmu ? pmu->least_period : 0);
    if (period < real && source->least_period_warning)
        plan_warn(plan, "%s, %" PRIu64, source->least_period_warning, real);
    event->attr.sample_period = real;
}

static uint64_t period_for_packets(struct plan *plan, const struct source *source, uint64_t hz)
{
    if (!hz)
        return source->aux->default_period;
    plan_note(plan,
              "%s takes no frequency, so -F sets a period, which fits a thread that makes %" PRIu64
              " million accesses a second",
              source->name, source->aux->accesses_per_second / 1000000);
    return MAX(source->aux->accesses_per_second / hz, 1);
}

static void fit_precision_to_period(struct plan *plan, struct planned_event *event)
{
    struct perf_event_attr *attr = &event->attr;
    if (attr->freq || attr->precise_ip < HIGHEST_PRECISION ||
        attr->sample_period >= LEAST_GOLDEN_COVE_PERIOD)
        return;
    attr->precise_ip--;
    plan_warn(plan, "on this CPU ppp needs a period of %d or more, so %s gets pp",
              LEAST_GOLDEN_COVE_PERIOD, event->name);
}

static void set_rate(struct plan *plan, struct planned_event *event, const struct pmu *pmu,
                     const struct record_options *options)
{
    const struct event_settings *own = &event->settings;
    bool has_own = own->period || own->frequency_hz;
    uint64_t period = has_own ? own->period : options->period;
    uint64_t hz = has_own ? own->frequency_hz : options->frequency_hz;
    if (period && event->is_l3_miss && event->source->is_clock &&
        event->source != options->source) {
        plan_warn(plan,
                  "a period of %" PRIu64
                  " misses means nothing to a clock, and is not used; -F sets its rate",
                  period);
        period = 0;
    }
    if (!period && event->source->aux) {
        period = period_for_packets(plan, event->source, hz);
        hz = 0;
    }
    if (!period && !hz)
        hz = event->source->default_hz ? event->source->default_hz
             : is_hardware(event, pmu) ? HARDWARE_HZ
                                       : 0;
    if (hz)
        set_frequency(plan, event, hz);
    else
        set_period(plan, event, pmu, MAX(period, 1));
    if (pmu && pmu_has_event(pmu, EVENT_LOADS_AUX))
        fit_precision_to_period(plan, event);
}

static bool happens_in_kernel(const struct planned_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return attr->bp_addr >> 63;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
               attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
               attr->config == PERF_COUNT_SW_CGROUP_SWITCHES;
    return attr->type == PERF_TYPE_TRACEPOINT;
}

static void set_levels(struct planned_event *event, const struct pmu *pmu,
                       const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    const struct event_modifiers *asked = &event->modifiers;
    attr->exclude_guest = asked->host && !asked->guest;
    attr->exclude_host = asked->guest && !asked->host;
    attr->exclude_idle = asked->not_idle;
    if (asked->user || asked->kernel || asked->hypervisor) {
        attr->exclude_user = !asked->user;
        attr->exclude_kernel = !asked->kernel;
        attr->exclude_hv = !asked->hypervisor;
    } else if (options->is_user_only || options->is_kernel_only) {
        attr->exclude_user = options->is_kernel_only;
        attr->exclude_kernel = options->is_user_only;
    } else if (is_hardware(event, pmu) || event->is_system_call) {
        /* A system call's tracepoint has user registers, so it fires with the kernel excluded. */
        event->can_leave_kernel = true;
    } else {
        attr->exclude_kernel = attr->exclude_hv = !happens_in_kernel(event);
    }
    const char *filter = event->source->filter_field;
    if (filter && pmu_set_field(pmu, filter, 1, attr) != SETTING_DONE) {
        event->drops_user = attr->exclude_user;
        event->drops_kernel = attr->exclude_kernel;
        event->can_leave_kernel = false;
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
    }
}

static void set_memory_fields(struct planned_event *event, const struct pmu *pmu,
                              const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    const struct arch *arch = arch_of_host();
    attr->sample_type |= event->source->sample_type;
    if (is_hardware(event, pmu) && attr->precise_ip)
        attr->sample_type |= MEMORY_SAMPLE_TYPE;
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type != HW_BREAKPOINT_X)
        attr->sample_type |= PERF_SAMPLE_ADDR;
    /* The kernel cannot give it for a page fault, or for an address that is recovered later. */
    if (is_hardware(event, pmu) && attr->sample_type & PERF_SAMPLE_ADDR)
        attr->sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
    if (options->wants_physical_addresses && attr->sample_type & PERF_SAMPLE_ADDR)
        attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
    if (!arch)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
    else if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
        attr->sample_regs_intr = arch->sampled_registers;
}

/* An interpreter's imports nest deeper than the usual dump, and a slow timer can afford more. */
static uint32_t usual_stack_bytes(const struct planned_event *event,
                                  const struct record_options *options)
{
    bool is_slow_clock =
        event->source->is_clock && event->attr.freq && event->attr.sample_freq <= SLOW_CLOCK_HZ;
    return is_slow_clock && !options->ring_bytes ? 2 * STACK_BYTES : STACK_BYTES;
}

/* Only Intel's cores have a generation. One whose LBR a hypervisor hides refuses the event. */
static bool has_lbr_calls(const struct pmu *pmu)
{
    return pmu && pmu->is_core && *pmu->generation &&
           !name_is_among(pmu->generation, "core,core2,nehalem,westmere,sandybridge,ivybridge,"
                                           "bonnell,silvermont,knights-landing");
}

static void set_lbr(struct plan *plan, struct planned_event *event, const struct pmu *pmu)
{
    if (!has_lbr_calls(pmu)) {
        plan_warn(plan,
                  "LBR call stacks need an event of an Intel core from Haswell on, so %s gets "
                  "--call-graph dwarf",
                  event->name);
        event->call_graph = CALL_GRAPH_DWARF;
        return;
    }
    event->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    event->attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                     PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
}

static void set_call_graph(struct plan *plan, struct planned_event *event, const struct pmu *pmu,
                           const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    const struct event_settings *own = &event->settings;
    const struct arch *arch = arch_of_host();
    event->call_graph = own->has_call_graph ? own->call_graph : options->call_graph;
    if (event->call_graph == CALL_GRAPH_LBR)
        set_lbr(plan, event, pmu);
    if (!arch && event->call_graph == CALL_GRAPH_DWARF)
        event->call_graph = CALL_GRAPH_FRAME_POINTER;
    bool unwinds = event->call_graph == CALL_GRAPH_DWARF;
    if (event->call_graph != CALL_GRAPH_NONE) {
        /* Where there are frame pointers, the kernel's chain reaches beyond the dump. */
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        /* Newer kernels refuse an ordinary user who leaves this out. */
        attr->exclude_callchain_kernel = attr->exclude_kernel;
        attr->sample_max_stack = (uint16_t)(own->max_stack ? own->max_stack : options->max_stack);
        long most = file_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
        if (!unwinds && attr->sample_max_stack > most)
            plan_warn(plan, "kernel.perf_event_max_stack limits stacks to %ld frames", most);
    }
    if (!arch)
        return;
    uint64_t bytes = own->stack_bytes ? own->stack_bytes : unwinds ? options->stack_bytes : 0;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = arch->sampled_registers;
    attr->sample_stack_user = bytes     ? (uint32_t)(bytes + 7) & ~7U
                              : unwinds ? usual_stack_bytes(event, options)
                                        : FRAME_BYTES;
    event->can_shrink_stack =
        unwinds && !bytes && !options->ring_bytes && !attr->freq && attr->sample_period == 1;
}

/* The fields are those of the samples that the recorder makes of the packets. Its ring has the
 * switches of task, which say whose they are. */
static void set_packet_fields(struct plan *plan, struct planned_event *event, const struct pmu *pmu,
                              const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr, physical = {0};
    const struct source *source = event->source;
    attr->sample_type |= source->sample_type;
    attr->context_switch = 1;
    source->aux->ask_for_ticks(pmu, attr);
    pmu_set_field(pmu, source->aux->physical_field, 1, &physical);
    event->physical_config = physical.config;
    if (options->wants_physical_addresses)
        attr->config |= physical.config;
    if (attr->config & physical.config)
        attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
    event->call_graph = CALL_GRAPH_NONE;
    if (options->call_graph != CALL_GRAPH_NONE)
        plan_note(plan, "%s", source->no_stack_reason);
    if (options->wants_cgroups)
        plan_note(plan, "the samples of %s have no cgroups", source->name);
}

struct error *event_attr_complete(struct plan *plan, struct planned_event *event,
                                  const struct pmus *pmus, const struct record_options *options)
{
    struct perf_event_attr *attr = &event->attr;
    const struct pmu *pmu = pmus_find(pmus, event->pmu);
    event_attr_start(attr);
    if (event->leader == NO_LEADER) {
        attr->enable_on_exec = !options->delay_ns;
        attr->pinned = event->modifiers.pinned;
        attr->exclusive = event->modifiers.exclusive;
    } else {
        attr->disabled = attr->enable_on_exec = 0;
    }
    if (pmu && pmu->is_core)
        set_precision(event, pmu);
    event->source = source_of_attr(pmu, attr);
    if (is_hardware(event, pmu)) {
        event->is_l3_miss = is_l3_miss(pmu, attr);
        TRY(set_ldlat(plan, event, pmu, options));
    }
    set_rate(plan, event, pmu, options);
    set_levels(event, pmu, options);
    if (event->is_auxiliary) {
        event->call_graph = CALL_GRAPH_NONE;
        return NULL;
    }
    if (event->source->aux) {
        set_packet_fields(plan, event, pmu, options);
        return NULL;
    }
    if (options->wants_cgroups)
        attr->sample_type |= PERF_SAMPLE_CGROUP;
    set_memory_fields(event, pmu, options);
    if (event->tracepoint)
        attr->sample_type |= PERF_SAMPLE_RAW;
    set_call_graph(plan, event, pmu, options);
    return NULL;
}
