#include "record/evlist.h"

#include "record/events/fallback.h"
#include "record/events/tracepoints.h"
#include "record/host.h"
#include "record/refusal.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A thread that starts after this many listings has almost surely inherited its events. */
#define MAX_ATTACH_ROUNDS 8
/* The part of the sideband's ring that fills before the recorder is woken. */
#define SIDEBAND_WAKE_SHARE 8
#define LEAST_AUX_PAGES 2

/* Above this, an event is taken to have had a counter of its own. */
#define ALWAYS_RUNNING 0.99

struct open_context {
    struct evlist *evlist;
    struct plan *plan;
    const struct targets *targets;
    size_t first_of_task;    /* in evlist->all */
    bool may_have_inherited; /* the task started after the first events were opened */
};

/* -1 if the event is not open on the CPU for the task at hand. */
static int descriptor_of(const struct open_context *context, size_t event, unsigned cpu)
{
    const struct evlist *evlist = context->evlist;
    for (size_t i = context->first_of_task; event != NO_LEADER && i < evlist->all.count; i++) {
        const struct event_fd *event_fd = &evlist->all.items[i];
        if (event_fd->evsel && event_fd->evsel->index == event && event_fd->cpu == cpu)
            return event_fd->fd;
    }
    return -1;
}

static struct ring *ring_of(const struct evlist *evlist, const struct event_fd *event_fd)
{
    VEC_FOR(ring, &evlist->rings) {
        if (ring->cpu == event_fd->cpu && ring->role == event_fd->role)
            return ring;
    }
    return NULL;
}

/* An event that reports nothing, and whose ring `like` can share. */
static struct perf_event_attr dummy_attr(const struct perf_event_attr *like)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof *like,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .watermark = like->watermark,
                                    .wakeup_watermark = like->wakeup_watermark,
                                    .use_clockid = like->use_clockid,
                                    .clockid = like->clockid};
}

/* Leaves the cause of a failure in errno. */
static bool add_event_fd(const struct open_context *context, struct event_fd event_fd,
                         const struct perf_event_attr *attr, pid_t task, int leader)
{
    struct evlist *evlist = context->evlist;
    event_fd.fd = event_open(attr, task, (int)event_fd.cpu, leader);
    if (event_fd.fd < 0)
        return false;
    vec_push(&evlist->all, event_fd);
    if (ring_of(evlist, &event_fd))
        return true;
    /* A ring cannot be waited on once its owner's thread has ended, so one of memprof's own events
     * owns it. */
    if (context->targets->processes.ids.count) {
        struct perf_event_attr dummy = dummy_attr(attr);
        event_fd.evsel = NULL;
        event_fd.fd = event_open(&dummy, 0, (int)event_fd.cpu, -1);
        if (event_fd.fd < 0)
            return false;
        vec_push(&evlist->all, event_fd);
    }
    vec_push(&evlist->rings,
             (struct ring){.fd = event_fd.fd, .cpu = event_fd.cpu, .role = event_fd.role});
    return true;
}

/* A wake-up costs the workload an interrupt, so mappings of data cause none. Code does, so that
 * its binary is opened while the process lives; once this ring's page is full, it is silent. */
static bool add_wakeup_event(const struct open_context *context,
                             const struct perf_event_attr *sideband, pid_t task, unsigned cpu)
{
    struct perf_event_attr attr = dummy_attr(sideband);
    attr.mmap = 1;
    attr.wakeup_watermark = 1;
    attr.inherit = sideband->inherit;
    attr.enable_on_exec = sideband->enable_on_exec;
    return add_event_fd(context, (struct event_fd){.cpu = cpu, .role = RING_WAKEUP}, &attr, task,
                        -1);
}

static struct error *refusal_for(const struct open_context *context,
                                 const struct planned_event *event, pid_t task, int cause)
{
    struct permissions permissions = permissions_of_self();
    struct error *error = NULL;
    if (task == EVERY_TASK)
        error = refusal_of_whole_cpus(cause, &permissions);
    else if (context->targets->processes.ids.count)
        error = refusal_to_attach(task, cause, &permissions);
    return error ? error : refusal_to_open(event->name, cause, &permissions);
}

static enum ring_role role_of(const struct planned_event *event)
{
    return event->is_sideband ? RING_SIDEBAND : event->source->aux ? RING_AUX : RING_SAMPLES;
}

static struct error *open_on_cpus(const struct open_context *context, size_t index, pid_t task)
{
    struct evlist *evlist = context->evlist;
    const struct planned_event *event = &context->plan->events.items[index];
    struct evsel *evsel = evlist->recording->evsels.items[index];
    VEC_FOR(cpu, &event->cpus.numbers) {
        /* What is sampled on one CPU may have been mapped on any other. */
        if (!event->is_sideband && !targets_have_cpu(context->targets, *cpu))
            continue;
        struct event_fd event_fd = {-1, *cpu, role_of(event), .evsel = evsel};
        int leader = descriptor_of(context, event->leader, *cpu);
        if (add_event_fd(context, event_fd, &event->attr, task, leader) &&
            (!event->is_sideband || add_wakeup_event(context, &event->attr, task, *cpu)))
            continue;
        /* A task can have only one event with packets on a CPU. */
        if (errno != EBUSY || event_fd.role != RING_AUX || !context->may_have_inherited)
            return errno == ESRCH ? NULL : refusal_for(context, event, task, errno);
    }
    return NULL;
}

static bool is_cpu_wide(const struct open_context *context, const struct planned_event *event)
{
    return context->targets->is_everything ||
           (context->plan->needs_cpu_wide && !event->is_sideband);
}

/* A task that ends meanwhile is no failure. */
static struct error *open_on_task(struct open_context *context, pid_t task)
{
    context->first_of_task = context->evlist->all.count;
    for (size_t i = 0; i < context->plan->events.count; i++) {
        if (is_cpu_wide(context, &context->plan->events.items[i]) == (task == EVERY_TASK))
            TRY(open_on_cpus(context, i, task));
    }
    return NULL;
}

/* A thread that starts meanwhile inherits all, some or none of the events, so it gets its own. */
static struct error *open_on_processes(struct open_context *context)
{
    struct attached {
        pid_t key;
    };
    SCOPED(table) attached = TABLE_OF(struct attached);
    for (size_t round = 0, before = SIZE_MAX; round < MAX_ATTACH_ROUNDS && attached.count != before;
         round++) {
        before = attached.count;
        context->may_have_inherited = round;
        SCOPED(task_list) threads = {0};
        VEC_FOR(process, &context->targets->processes.ids)
            task_list_add_threads(&threads, *process);
        VEC_FOR(thread, &threads.ids) {
            bool is_new = false;
            table_insert(&attached, thread, &is_new);
            if (is_new)
                TRY(open_on_task(context, *thread));
            context->evlist->may_have_duplicates |= is_new && round;
        }
    }
    return NULL;
}

static void add_evsels(const struct open_context *context)
{
    struct evlist *evlist = context->evlist;
    struct plan *plan = context->plan;
    bool are_running = targets_are_running(context->targets);
    evlist->starts_at_exec = !are_running && !plan->needs_cpu_wide;
    evlist->samples_other_tasks = plan->needs_cpu_wide && !context->targets->is_everything;
    VEC_FOR(event, &plan->events) {
        struct perf_event_attr *attr = &event->attr;
        attr->inherit &= !is_cpu_wide(context, event);
        attr->enable_on_exec &= !are_running && !is_cpu_wide(context, event);
        evlist->holds_packets |= event->source->aux && attr->enable_on_exec;
        if (event->is_sideband) {
            attr->watermark = 1;
            attr->wakeup_watermark = (uint32_t)(plan->sideband_ring_bytes / SIDEBAND_WAKE_SHARE);
        }
        recording_add_pmu(evlist->recording, attr->type, event->pmu);
        struct evsel *evsel = recording_add_evsel(evlist->recording, attr, event->name);
        evsel->attr.exclude_user |= event->drops_user;
        evsel->attr.exclude_kernel |= event->drops_kernel;
        if (event->source->name)
            recording_store_source(evsel, (struct stored_source){event->source, event->is_l3_miss});
    }
}

static struct error *open_events(struct open_context *context, pid_t child)
{
    const struct targets *targets = context->targets;
    add_evsels(context);
    tracepoints_read_formats(context->plan, &context->evlist->recording->tracing);
    TRY(open_on_task(context, EVERY_TASK));
    TRY(targets_are_running(targets) ? open_on_processes(context) : open_on_task(context, child));
    VEC_FOR(ring, &context->evlist->rings) {
        if (ring_role_samples(ring->role))
            return NULL;
    }
    if (targets->cpus.numbers.count && !targets_have_ended(targets))
        return error_new("the CPUs of -C cannot count %s", context->plan->events.items[0].name);
    return error_new("the process ended before it could be sampled");
}

static size_t size_of_ring(const struct plan *plan, enum ring_role role)
{
    if (role == RING_WAKEUP)
        return (size_t)sysconf(_SC_PAGESIZE);
    return role == RING_SAMPLES ? plan->ring_bytes : plan->sideband_ring_bytes;
}

static size_t size_of_aux_buffer(const struct plan *plan)
{
    return MAX(plan->ring_bytes, LEAST_AUX_PAGES * (size_t)sysconf(_SC_PAGESIZE));
}

/* After a failed mmap. Sets *lacks_memory if smaller rings may do. */
static struct error *refusal_of_buffers(const struct evlist *evlist, const struct plan *plan,
                                        bool *lacks_memory)
{
    int cause = errno;
    uint64_t total = 0;
    VEC_FOR(ring, &evlist->rings)
        total += ring_locked_bytes(size_of_ring(plan, ring->role)) +
                 (ring->role == RING_AUX ? size_of_aux_buffer(plan) : 0);
    *lacks_memory = cause == EPERM || cause == ENOMEM;
    struct permissions permissions = permissions_of_self();
    return refusal_to_map(total, cause, &permissions);
}

static struct error *connect_event_fd(struct evlist *evlist, const struct event_fd *event_fd,
                                      const struct plan *plan, bool *lacks_memory)
{
    struct ring *ring = ring_of(evlist, event_fd);
    if (ring->fd != event_fd->fd && ioctl(event_fd->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
        return error_errno("cannot share a buffer between events");
    if (!event_fd->evsel)
        return NULL;
    uint64_t id = 0;
    if (ioctl(event_fd->fd, PERF_EVENT_IOC_ID, &id) < 0)
        return error_errno("cannot identify the event %s", event_fd->evsel->name);
    struct recording *recording = evlist->recording;
    recording_add_id(recording, recording->evsels.items[event_fd->evsel->index], id);
    if (ring->role != RING_AUX || ring->aux)
        return NULL;
    ring->aux_evsel = event_fd->evsel;
    ring->aux_id = id;
    return ring_map_aux(ring, event_fd->fd, size_of_aux_buffer(plan))
               ? NULL
               : refusal_of_buffers(evlist, plan, lacks_memory);
}

static struct error *try_plan(struct open_context context, pid_t child, bool *lacks_memory,
                              struct evlist **out)
{
    OWNED(evlist) *evlist = context.evlist = NEW(struct evlist);
    evlist->recording = host_recording_new();
    TRY(open_events(&context, child));
    VEC_FOR(ring, &evlist->rings) {
        if (!ring_map(ring, size_of_ring(context.plan, ring->role)))
            return refusal_of_buffers(evlist, context.plan, lacks_memory);
    }
    VEC_FOR(event_fd, &evlist->all) {
        TRY(connect_event_fd(evlist, event_fd, context.plan, lacks_memory));
        if (!ring_role_samples(event_fd->role) && targets_are_running(context.targets))
            ioctl(event_fd->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    *out = TAKE(evlist);
    return NULL;
}

/* The attrs depend on the rings' size, so each size gets events of its own. */
struct error *evlist_open(struct plan *plan, const struct targets *targets, pid_t child,
                          struct evlist **out)
{
    struct open_context context = {.plan = plan, .targets = targets};
    for (;;) {
        bool lacks_memory = false;
        OWNED(error) *error = try_plan(context, child, &lacks_memory, out);
        if (!lacks_memory || !plan_shrink(plan))
            return TAKE(error);
    }
}

void evlist_free(struct evlist *evlist)
{
    if (!evlist)
        return;
    VEC_FOR(ring, &evlist->rings)
        ring_unmap(ring);
    VEC_FOR(event_fd, &evlist->all)
        close(event_fd->fd);
    vec_clear(&evlist->rings);
    vec_clear(&evlist->all);
    recording_free(evlist->recording);
    free(evlist);
}

static void control(const struct evlist *evlist, enum ring_role role, unsigned long request)
{
    VEC_FOR(event_fd, &evlist->all) {
        if (event_fd->role == role)
            ioctl(event_fd->fd, request, 0);
    }
}

/* What is not asked for, or cannot be read, is 0. */
struct reading {
    uint64_t count, enabled_ns, running_ns, lost;
};

static struct reading reading_of(const struct event_fd *event_fd)
{
    struct reading reading = {0};
    return read(event_fd->fd, &reading, sizeof reading) > 0 ? reading : (struct reading){0};
}

/* Between the two calls, each sideband event gets the time that it ran. */
static void time_sideband(struct evlist *evlist)
{
    VEC_FOR(event_fd, &evlist->all) {
        if (event_fd->role == RING_SIDEBAND && event_fd->evsel)
            event_fd->sampled_ns = reading_of(event_fd).running_ns - event_fd->sampled_ns;
    }
}

void evlist_start(struct evlist *evlist)
{
    control(evlist, RING_SAMPLES, PERF_EVENT_IOC_ENABLE);
    control(evlist, RING_AUX, PERF_EVENT_IOC_ENABLE);
    time_sideband(evlist);
    VEC_FOR(ring, &evlist->rings)
        evlist->holds_packets |= ring->role == RING_AUX;
}

/* In this order, no sample outlives the record of its mappings, and a delay between the steps
 * cannot pass for time without a counter. */
void evlist_stop(struct evlist *evlist)
{
    time_sideband(evlist);
    control(evlist, RING_SAMPLES, PERF_EVENT_IOC_DISABLE);
    control(evlist, RING_AUX, PERF_EVENT_IOC_DISABLE);
    control(evlist, RING_SIDEBAND, PERF_EVENT_IOC_DISABLE);
    evlist->holds_packets = false;
}

/* The kernel learns of packets only when a buffer fills or the event stops, which could be long
 * after the blocks that they name have been freed. Stopping keeps the count towards the next
 * sample, but interrupts every thread of the event, so one that has not run is left alone. To
 * enable an event that is on costs nothing. */
void evlist_flush(struct evlist *evlist)
{
    VEC_FOR(event_fd, &evlist->all) {
        if (event_fd->role != RING_AUX || !event_fd->evsel)
            continue;
        uint64_t running_ns = reading_of(event_fd).running_ns;
        if (running_ns != event_fd->flushed_ns)
            ioctl(event_fd->fd, PERF_EVENT_IOC_DISABLE, 0);
        event_fd->flushed_ns = running_ns;
        ioctl(event_fd->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

uint64_t evlist_lost(const struct evlist *evlist, const struct evsel *evsel)
{
    uint64_t total = 0;
    /* What the ring of an AUX buffer loses are no samples. */
    VEC_FOR(event_fd, &evlist->all)
        total +=
            event_fd->evsel == evsel && event_fd->role != RING_AUX ? reading_of(event_fd).lost : 0;
    return total;
}

/* An event on one task and CPU is enabled wherever the task runs. So its running time is held
 * against that of the sideband, which needs no counter, on the same CPUs. */
double evlist_running(const struct evlist *evlist, const struct evsel *evsel)
{
    uint32_t type = evsel->attr.type;
    bool needs_counter =
        evsel->source->is_hardware || (type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
                                       type != PERF_TYPE_BREAKPOINT);
    if (!needs_counter || evsel->is_auxiliary)
        return 1;
    struct cpu {
        unsigned key;
    };
    SCOPED(table) cpus = TABLE_OF(struct cpu);
    uint64_t running = 0, enabled = 0, sampled = 0;
    VEC_FOR(event_fd, &evlist->all) {
        if (event_fd->evsel != evsel)
            continue;
        struct reading reading = reading_of(event_fd);
        running += reading.running_ns;
        enabled += reading.enabled_ns;
        table_insert(&cpus, &event_fd->cpu, NULL);
    }
    VEC_FOR(event_fd, &evlist->all)
        sampled += table_find(&cpus, &event_fd->cpu) ? event_fd->sampled_ns : 0;
    /* Only events on whole CPUs are not inherited. */
    uint64_t whole = evsel->attr.inherit ? MIN(sampled, enabled) : enabled;
    /* Its enabled time leaves out the gaps of an event with packets. */
    if (evsel->source->aux)
        whole = sampled;
    double part = whole ? (double)running / (double)whole : 1;
    return part > ALWAYS_RUNNING ? 1 : part;
}
