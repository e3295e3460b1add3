#include "record/plan.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "base/file.h"

#include <inttypes.h>
#include <unistd.h>

/* Not a round number, so that it does not beat in step with the workload's own timers. */
#define TIMER_HZ 999
/* The kernel raises a shorter period without saying so, which would falsify the cost. */
#define LEAST_TIMER_PERIOD_NS 10000
#define DEFAULT_MAX_HZ 100000

#define STACK_BYTES 16384
/* Without unwinding, address recovery still reads the innermost frame. */
#define FRAME_BYTES 1024
/* More than a sample takes apart from its stack dump. */
#define SAMPLE_BYTES 512

#define RING_BYTES (UINT64_C(4) << 20)
#define BURST_RING_BYTES (UINT64_C(32) << 20)
#define ALL_RINGS_BYTES (UINT64_C(256) << 20)
#define BURST_HZ 10000
#define BURST_SAMPLES 2048
#define LEAST_SIDEBAND_BYTES (UINT64_C(64) << 10)
#define MOST_SIDEBAND_BYTES (UINT64_C(1) << 20)

static struct planned_event *add_software_event(struct plan *plan, const char *name,
                                                uint64_t config)
{
    struct planned_event event = {
        .name = string_copy(name),
        .pmu = string_copy("software"),
        .leader = NO_LEADER,
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .size = sizeof event.attr,
                 .config = config,
                 .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
                 .read_format = PERF_FORMAT_LOST,
                 .disabled = 1,
                 .enable_on_exec = 1,
                 .inherit = 1,
                 .exclude_kernel = 1,
                 .exclude_hv = 1,
                 .sample_id_all = 1,
                 .use_clockid = 1,
                 .clockid = RECORDING_CLOCK},
    };
    host_online_cpus(&event.cpus);
    vec_push(&plan->events, event);
    return vec_last(&plan->events);
}

static void add_sideband(struct plan *plan)
{
    struct planned_event *event = add_software_event(plan, "dummy", PERF_COUNT_SW_DUMMY);
    struct perf_event_attr *attr = &event->attr;
    event->is_sideband = true;
    attr->sample_period = 1;
    attr->mmap = attr->mmap2 = attr->mmap_data = attr->build_id = 1;
    attr->comm = attr->comm_exec = attr->task = 1;
    /* Wake at once, so that binaries are opened while their process lives. */
    attr->watermark = 1;
    attr->wakeup_watermark = 1;
}

/* With a fixed period the field is left out: asked for it, a software event samples every time. */
static void set_frequency(struct perf_event_attr *attr, uint64_t hz, bool was_asked_for)
{
    long most = file_number("/proc/sys/kernel/perf_event_max_sample_rate", DEFAULT_MAX_HZ);
    if (hz > (uint64_t)most && was_asked_for)
        warning("kernel.perf_event_max_sample_rate lowers -F to %ld", most);
    attr->freq = 1;
    attr->sample_freq = MIN(hz, (uint64_t)most);
    attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_rate(struct perf_event_attr *attr, const struct record_options *options)
{
    if (options->period)
        attr->sample_period = options->period;
    else if (options->frequency_hz)
        set_frequency(attr, options->frequency_hz, options->frequency_hz != HIGHEST_FREQUENCY);
}

static void set_user_state(struct perf_event_attr *attr, const struct record_options *options)
{
    const struct arch *arch = arch_of_host();
    if (!arch)
        return;
    uint32_t usual = options->call_graph == CALL_GRAPH_DWARF ? STACK_BYTES : FRAME_BYTES;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    /* Where there are frame pointers, the kernel's chain reaches beyond the dump. */
    if (options->call_graph != CALL_GRAPH_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    /* Newer kernels refuse an ordinary user who leaves this out. */
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->sample_regs_user = arch->sampled_registers;
    attr->sample_stack_user = options->stack_bytes ? (options->stack_bytes + 7) & ~7U : usual;
}

static struct error *add_timer(struct plan *plan, const struct record_options *options)
{
    if (!arch_of_host())
        return error_new("the timer source cannot read this CPU's code; use --source faults");
    struct perf_event_attr *attr =
        &add_software_event(plan, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK)->attr;
    set_rate(attr, options);
    if (!attr->sample_period)
        set_frequency(attr, TIMER_HZ, false);
    if (attr->freq) {
        attr->sample_freq = MIN(attr->sample_freq, NS_PER_SECOND / LEAST_TIMER_PERIOD_NS);
    } else if (attr->sample_period < LEAST_TIMER_PERIOD_NS) {
        warning("the timer's period is in nanoseconds, and -c is raised to its least, %d",
                LEAST_TIMER_PERIOD_NS);
        attr->sample_period = LEAST_TIMER_PERIOD_NS;
    }
    set_user_state(attr, options);
    return NULL;
}

static void add_faults(struct plan *plan, const struct record_options *options)
{
    struct planned_event *event =
        add_software_event(plan, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
    struct perf_event_attr *attr = &event->attr;
    attr->sample_type |= PERF_SAMPLE_ADDR;
    attr->sample_period = 1;
    set_rate(attr, options);
    set_user_state(attr, options);
    event->has_elastic_stack = !attr->freq && attr->sample_period == 1 && !options->stack_bytes &&
                               !options->ring_bytes && attr->sample_stack_user == STACK_BYTES;
}

static uint64_t power_of_two_from(uint64_t least)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    while (bytes < least)
        bytes *= 2;
    return bytes;
}

static bool comes_in_bursts(const struct plan *plan, const struct perf_event_attr *attr)
{
    if (attr->freq)
        return attr->sample_freq >= BURST_HZ;
    if (plan->source == SOURCE_TIMER)
        return attr->sample_period <= NS_PER_SECOND / BURST_HZ;
    return attr->sample_period == 1;
}

static void fit_to_rings(struct plan *plan)
{
    uint64_t sideband_bytes = plan->ring_bytes / 4;
    VEC_FOR(event, &plan->events) {
        struct perf_event_attr *attr = &event->attr;
        if (event->is_sideband)
            continue;
        /* Woken early, the recorder has the rest of the ring's time to get a CPU. */
        attr->watermark = 1;
        attr->wakeup_watermark = (uint32_t)(MIN(plan->ring_bytes, RING_BYTES) / 4);
        if (event->has_elastic_stack)
            attr->sample_stack_user =
                (uint32_t)MAX(MIN(plan->ring_bytes / BURST_SAMPLES, STACK_BYTES), FRAME_BYTES);
        if (comes_in_bursts(plan, attr))
            sideband_bytes = plan->ring_bytes / 16;
    }
    plan->sideband_ring_bytes =
        power_of_two_from(MIN(MAX(sideband_bytes, LEAST_SIDEBAND_BYTES), MOST_SIDEBAND_BYTES));
}

static struct error *size_rings(struct plan *plan, uint64_t asked_for)
{
    uint64_t sample_bytes = SAMPLE_BYTES, bytes = RING_BYTES;
    size_t cpus = 0;
    VEC_FOR(event, &plan->events) {
        sample_bytes = MAX(sample_bytes, SAMPLE_BYTES + event->attr.sample_stack_user);
        cpus = MAX(cpus, event->cpus.numbers.count);
        if (!event->is_sideband && comes_in_bursts(plan, &event->attr))
            bytes = BURST_RING_BYTES;
    }
    while (bytes * cpus > ALL_RINGS_BYTES)
        bytes /= 2;
    plan->least_ring_bytes = power_of_two_from(asked_for ? asked_for : 2 * sample_bytes);
    plan->ring_bytes = asked_for ? plan->least_ring_bytes : MAX(bytes, plan->least_ring_bytes);
    if (plan->ring_bytes < sample_bytes)
        return error_usage("-m leaves no room for one sample; give at least -m %" PRIu64
                           "K, or a smaller stack dump with --call-graph",
                           power_of_two_from(sample_bytes) >> 10);
    fit_to_rings(plan);
    return NULL;
}

struct error *plan_make(const struct record_options *options, struct plan *plan)
{
    plan->source = options->source == SOURCE_OTHER ? SOURCE_TIMER : options->source;
    if (plan->source == SOURCE_FAULTS)
        add_faults(plan, options);
    else
        TRY(add_timer(plan, options));
    VEC_FOR(event, &plan->events)
        event->attr.enable_on_exec &= !options->delay_ns;
    add_sideband(plan);
    return size_rings(plan, options->ring_bytes);
}

void plan_clear(struct plan *plan)
{
    VEC_FOR(event, &plan->events) {
        free(event->name);
        free(event->pmu);
        cpu_list_clear(&event->cpus);
    }
    vec_clear(&plan->events);
}

bool plan_shrink(struct plan *plan)
{
    if (plan->ring_bytes <= plan->least_ring_bytes)
        return false;
    plan->ring_bytes /= 2;
    fit_to_rings(plan);
    return true;
}

void plan_describe(const struct plan *plan, struct buffer *out)
{
    const struct perf_event_attr *attr = &plan->events.items[0].attr;
    uint64_t rate = attr->sample_period;
    bool is_timer = plan->source == SOURCE_TIMER;
    buffer_printf(out, "source %s: ", source_name(plan->source));
    if (attr->freq)
        buffer_printf(out, "%" PRIu64 " samples a second", rate);
    else if (is_timer)
        buffer_printf(out, "a sample every %" PRIu64 " ns", rate);
    else if (rate == 1)
        buffer_puts(out, "every page fault");
    else
        buffer_printf(out, "one page fault in %" PRIu64, rate);
    buffer_puts(out, is_timer ? ", with addresses recovered from registers"
                              : ", with addresses from the kernel");
    if (plan->events.items[0].has_elastic_stack && attr->sample_stack_user < STACK_BYTES)
        buffer_printf(out, "; stack dumps cut to %" PRIu32 " KB to fit the buffers",
                      attr->sample_stack_user >> 10);
}
