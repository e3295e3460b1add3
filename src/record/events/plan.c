#include "record/events/plan.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "record/events/attr.h"
#include "record/events/fallback.h"
#include "record/events/lookup.h"
#include "record/events/plan_text.h"

#include <inttypes.h>
#include <unistd.h>

/* More than a sample takes apart from its stack dump. */
#define SAMPLE_BYTES 512

#define RING_BYTES (UINT64_C(4) << 20)
#define BURST_RING_BYTES (UINT64_C(32) << 20)
#define ALL_RINGS_BYTES (UINT64_C(256) << 20)
#define BURST_HZ 10000
#define BURST_SAMPLES 2048
#define LEAST_SIDEBAND_BYTES (UINT64_C(64) << 10)
#define MOST_SIDEBAND_BYTES (UINT64_C(1) << 20)

static void add_sideband(struct plan *plan, const struct record_options *options)
{
    struct planned_event event = {
        .name = string_copy("dummy"),
        .pmu = string_copy("software"),
        .attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        .leader = NO_LEADER,
        .source = &source_none,
        .is_sideband = true};
    struct perf_event_attr *attr = &event.attr;
    event_attr_start(attr);
    attr->sample_period = 1;
    attr->exclude_kernel = attr->exclude_hv = 1;
    attr->mmap = attr->mmap2 = attr->mmap_data = attr->build_id = 1;
    attr->comm = attr->comm_exec = attr->task = 1;
    attr->cgroup = options->wants_cgroups;
    host_online_cpus(&event.cpus);
    vec_push(&plan->events, event);
}

static uint64_t power_of_two_from(uint64_t least)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    while (bytes < least)
        bytes *= 2;
    return bytes;
}

static bool comes_in_bursts(const struct planned_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (event->source->aux)
        return false;
    if (attr->freq)
        return attr->sample_freq >= BURST_HZ;
    if (event->source->is_clock)
        return attr->sample_period <= NS_PER_SECOND / BURST_HZ;
    return attr->sample_period == 1 || event->source->is_hardware;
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
        if (event->can_shrink_stack)
            attr->sample_stack_user =
                (uint32_t)MAX(MIN(plan->ring_bytes / BURST_SAMPLES, STACK_BYTES), FRAME_BYTES);
        if (comes_in_bursts(event))
            sideband_bytes = plan->ring_bytes / 16;
    }
    plan->sideband_ring_bytes =
        power_of_two_from(MIN(MAX(sideband_bytes, LEAST_SIDEBAND_BYTES), MOST_SIDEBAND_BYTES));
    VEC_FOR(event, &plan->events) {
        if (event->source->aux)
            event->attr.wakeup_watermark = (uint32_t)(plan->sideband_ring_bytes / 4);
    }
}

static struct error *size_rings(struct plan *plan, uint64_t asked_for)
{
    uint64_t sample_bytes = SAMPLE_BYTES, bytes = RING_BYTES;
    size_t cpus = 0;
    VEC_FOR(event, &plan->events) {
        sample_bytes = MAX(sample_bytes, SAMPLE_BYTES + event->attr.sample_stack_user);
        cpus = MAX(cpus, event->cpus.numbers.count);
        if (!event->is_sideband && comes_in_bursts(event))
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

static struct error *add_events(struct plan *plan, const struct pmus *pmus,
                                const struct record_options *options, const char *text)
{
    size_t first = plan->events.count;
    TRY(events_add(plan, pmus, options, text));
    for (size_t i = first; i < plan->events.count; i++)
        TRY(event_attr_complete(plan, &plan->events.items[i], pmus, options));
    return NULL;
}

static struct error *default_events(const struct source *source, const struct pmus *pmus,
                                    const struct record_options *options, struct buffer *out)
{
    struct source_request request = {pmus, options->operations,
                                     options->has_ldlat ? options->ldlat : source->default_ldlat,
                                     .can_decode = arch_of_host() != NULL};
    return source->default_events(&request, out);
}

/* A source adds its default events, unless -e gave some that are of it. */
static struct error *draft(struct plan *plan, const struct pmus *pmus,
                           const struct record_options *options, const struct source *source)
{
    VEC_FOR(text, &options->events)
        TRY(add_events(plan, pmus, options, *text));
    plan->source = source;
    bool has_source = false;
    VEC_FOR(event, &plan->events) {
        if (!plan->source && event->source->name)
            plan->source = event->source;
        has_source |= event->source == source;
    }
    if (source && !has_source) {
        SCOPED(buffer) text = {0};
        TRY(default_events(source, pmus, options, &text));
        TRY(add_events(plan, pmus, options, buffer_text(&text)));
    }
    plan_add_hints(plan, options);
    add_sideband(plan, options);
    return size_rings(plan, options->ring_bytes);
}

static struct error *try_source(struct plan *plan, const struct pmus *pmus,
                                const struct record_options *options, const struct source *source,
                                event_opener opener)
{
    TRY(draft(plan, pmus, options, source));
    return opener ? plan_fall_back(plan, opener) : NULL;
}

static bool is_offered(const struct source *source, const struct pmus *pmus,
                       const struct record_options *options)
{
    SCOPED(buffer) text = {0};
    OWNED(error) *absence = default_events(source, pmus, options, &text);
    return !absence;
}

/* With `opener` NULL, whatever sysfs lists is taken to open. */
static struct error *choose(const struct record_options *options, event_opener opener,
                            source_trial trial, struct plan *plan)
{
    SCOPED(pmus) pmus = {0};
    pmus_read(&pmus);
    if (options->source || options->events.count)
        return try_source(plan, &pmus, options, options->source, opener);
    const struct source *last = NULL;
    FOR_SOURCES(source)
        last = source->is_automatic ? source : last;
    FOR_SOURCES(source) {
        if (!source->is_automatic || source == last || !is_offered(source, &pmus, options))
            continue;
        OWNED(error) *error = try_source(plan, &pmus, options, source, opener);
        if (!error && trial)
            error = trial(source, options->operations);
        if (!error || error->kind == ERROR_USAGE)
            return TAKE(error);
        plan_clear(plan);
        plan_note(plan, "%s was passed over: %s", source->name, error->message);
    }
    return try_source(plan, &pmus, options, last, opener);
}

struct error *plan_draft(const struct record_options *options, struct plan *plan)
{
    return choose(options, NULL, NULL, plan);
}

struct error *plan_make(const struct record_options *options, source_trial trial, struct plan *plan)
{
    return choose(options, event_open, trial, plan);
}

void plan_clear(struct plan *plan)
{
    VEC_FOR(event, &plan->events) {
        free(event->name);
        free(event->pmu);
        free(event->tracepoint);
        cpu_list_clear(&event->cpus);
    }
    VEC_FOR(note, &plan->notes)
        free(note->text);
    vec_clear(&plan->events);
    vec_clear(&plan->notes);
    *plan = (struct plan){0};
}

bool plan_shrink(struct plan *plan)
{
    if (plan->ring_bytes <= plan->least_ring_bytes)
        return false;
    plan->ring_bytes /= 2;
    fit_to_rings(plan);
    return true;
}

void plan_add_note(struct plan *plan, bool is_warning, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    VEC_FOR(note, &plan->notes) {
        if (strcmp(note->text, buffer_text(&text)) == 0)
            return;
    }
    vec_push(&plan->notes, (struct plan_note){string_copy(buffer_text(&text)), is_warning});
}
