#include "pipeline/record_writer.h"

#include "base/clock.h"
#include "complete/completer.h"
#include "perfdata/decode.h"
#include "perfdata/encode.h"
#include "perfdata/order.h"
#include "perfdata/writer.h"
#include "record/census.h"
#include "record/host.h"
#include "record/remaps.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define FLUSH_INTERVAL_NS (200 * NS_PER_MS)

struct record_writer {
    const struct record_options *options;
    const struct recording *opened;
    struct queue *queue;
    struct heap_tracker *heap;
    struct recording *written;
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct order *order;
    struct writer *file;
    struct census *census;
    struct remaps remaps;
    bool has_strangers, has_described_kernel;

    pthread_t thread;
    bool is_running;
    atomic_bool has_failed;
    struct error *failure;
    struct record_totals totals;
    uint64_t *lost; /* by sampler */
    uint64_t flushed_ns;
};

static struct recording *describe_file(const struct record_options *options,
                                       const struct recording *opened)
{
    struct recording *written = recording_new();
    written->format_version = FORMAT_VERSION;
    written->compression_level = options->compression_level;
    host_describe(written);
    for (char **word = options->command; word && *word; word++)
        vec_push(&written->command, string_copy(*word));
    VEC_FOR(pmu, &opened->pmus)
        recording_add_pmu(written, pmu->type, pmu->name);
    VEC_FOR(sampler, &opened->samplers) {
        struct perf_event_attr attr = attr_for_file(&(*sampler)->attr, options->keeps_stack);
        recording_add_sampler(written, &attr, (*sampler)->name);
    }
    return written;
}

static bool is_excluded(const struct sample *sample)
{
    const struct perf_event_attr *attr = &sample->sampler->attr;
    return sample->mode == MODE_USER ? attr->exclude_user
                                     : sample->mode == MODE_KERNEL && attr->exclude_kernel;
}

/* A source that cannot choose between user and kernel code, or between loads and stores, has the
 * others taken out here. */
static bool is_wanted(enum access_op wanted, const struct sample *sample)
{
    const struct access *access = &sample->access;
    if (sample->sampler->is_helper || is_excluded(sample))
        return false;
    if (wanted != OP_LOAD && wanted != OP_STORE)
        return true;
    return access->status != ACCESS_NONE && (access->op == OP_UNKNOWN || access->op & wanted);
}

static struct error *add_mapping(void *context, struct event *event)
{
    struct record_writer *writer = context;
    machine_apply(writer->machine, event);
    return writer_add(writer->file, event);
}

/* Listing the kernel's symbols takes long, so it waits for the first sample that needs them. */
static struct error *add_kernel(struct record_writer *writer, const struct sample *sample)
{
    if (writer->has_described_kernel || sample->mode != MODE_KERNEL)
        return NULL;
    writer->has_described_kernel = true;
    return running_kernel_describe(catalog_keeper(writer->catalog), sample->time,
                                   (struct event_sink){add_mapping, writer});
}

static struct error *add_remapping(struct record_writer *writer, const struct sample *sample)
{
    const struct thread *thread = machine_thread(writer->machine, sample->pid, sample->tid);
    struct event event;
    return remaps_find(&writer->remaps, thread, sample, &event) ? add_mapping(writer, &event)
                                                                : NULL;
}

static struct error *accept_event(void *context, struct event *event)
{
    struct record_writer *writer = context;
    heap_tracker_catch_up(writer->heap, writer->machine, event);
    switch (event->kind) {
    case EVENT_SAMPLE:
        completer_run(writer->completer, machine_thread(writer->machine, event->pid, event->tid),
                      &event->sample);
        if (!is_wanted(writer->options->operations, &event->sample))
            return NULL;
        TRY(add_kernel(writer, &event->sample));
        TRY(add_remapping(writer, &event->sample));
        writer->totals.samples++;
        break;
    case EVENT_LOST:
        writer->lost[event->loss.sampler->index] += event->loss.count;
        break;
    case EVENT_THROTTLE:
        writer->totals.throttles++;
        break;
    default:
        machine_apply(writer->machine, event);
    }
    heap_tracker_follow(writer->heap, writer->machine, event);
    return writer_add(writer->file, event);
}

/* Puts what the kernel left unsaid before its event, and leaves out what is not the targets'. */
static struct error *admit_event(void *context, struct event *event)
{
    struct record_writer *writer = context;
    TRY(census_introduce(writer->census, event, (struct event_sink){accept_event, writer}));
    if (event->kind == EVENT_SAMPLE && writer->has_strangers &&
        !machine_has_thread(writer->machine, event->pid, event->tid))
        return NULL;
    /* Tasks outside our pid namespace are all called 0, and their memory must not be mixed up. */
    if ((event->kind == EVENT_MAPPING || event->kind == EVENT_COMM) && !event->pid)
        return NULL;
    return accept_event(writer, event);
}

static struct error *write_batch(struct record_writer *writer, const struct buffer *records)
{
    struct cursor in = cursor_over((struct span){records->bytes, records->size}, false);
    while (in.left) {
        struct cursor ahead = in;
        TRY(order_add(writer->order, cursor_span(&in, record_header_read(&ahead).size)));
    }
    TRY(order_end_round(writer->order));
    uint64_t now = clock_now_ns();
    if (now - writer->flushed_ns < FLUSH_INTERVAL_NS)
        return NULL;
    writer->flushed_ns = now;
    return writer_flush(writer->file);
}

static struct error *write_queue(struct record_writer *writer)
{
    for (;;) {
        OWNED(batch) *batch = queue_pop(writer->queue);
        if (!batch)
            return order_finish(writer->order);
        TRY(write_batch(writer, &batch->records));
        heap_tracker_end_round(writer->heap, batch->started_ns);
    }
}

static void *run_thread(void *context)
{
    struct record_writer *writer = context;
    writer->failure = write_queue(writer);
    writer->has_failed = writer->failure != NULL;
    return NULL;
}

struct error *record_writer_start(const struct record_options *options, const struct probes *probes,
                                  const struct destination *destination, struct queue *queue,
                                  struct heap_tracker *heap, struct record_writer **out)
{
    OWNED(record_writer) *writer = NEW(struct record_writer);
    const struct recording *opened = probes->recording;
    writer->options = options;
    writer->census = census_take(&options->targets);
    writer->has_strangers = probes->has_strangers;
    writer->opened = opened;
    writer->queue = queue;
    writer->heap = heap;
    writer->written = describe_file(options, opened);
    writer->names = names_new();
    struct catalog_options live = {.is_live = true, .keeps_binaries = !options->skips_store};
    writer->catalog = catalog_new(&live, writer->names);
    writer->machine = machine_new(writer->catalog, writer->names);
    writer->completer = completer_new(true);
    writer->order = order_new(opened, (struct event_sink){admit_event, writer});
    writer->lost = allocate(opened->samplers.count, sizeof *writer->lost);
    TRY(writer_open(destination->fd, destination->name, writer->written, &writer->file));
    errno = pthread_create(&writer->thread, NULL, run_thread, writer);
    if (errno)
        return error_errno("cannot start a thread");
    writer->is_running = true;
    *out = TAKE(writer);
    return NULL;
}

void record_writer_free(struct record_writer *writer)
{
    if (!writer)
        return;
    error_free(record_writer_join(writer));
    writer_free(writer->file);
    order_free(writer->order);
    census_free(writer->census);
    remaps_clear(&writer->remaps);
    completer_free(writer->completer);
    machine_free(writer->machine);
    catalog_free(writer->catalog);
    names_free(writer->names);
    recording_free(writer->written);
    free(writer->lost);
    free(writer);
}

bool record_writer_has_failed(const struct record_writer *writer)
{
    return writer->has_failed;
}

struct error *record_writer_join(struct record_writer *writer)
{
    if (writer->is_running) {
        queue_close(writer->queue);
        pthread_join(writer->thread, NULL);
    }
    writer->is_running = false;
    return TAKE(writer->failure);
}

struct error *record_writer_settle_losses(struct record_writer *writer,
                                          const struct sampler *sampler, uint64_t lost,
                                          uint64_t dropped)
{
    uint64_t untold = lost - MIN(lost, writer->lost[sampler->index]) + dropped;
    struct event event = {.kind = EVENT_LOST,
                          .time = clock_now_ns(),
                          .pid = NO_TASK,
                          .tid = NO_TASK,
                          .loss = {.sampler = sampler, .count = untold}};
    return untold ? accept_event(writer, &event) : NULL;
}

struct error *record_writer_finish(struct record_writer *writer, struct record_totals *totals)
{
    TRY(writer_finish(writer->file));
    *totals = writer->totals;
    totals->bytes = writer_size(writer->file);
    VEC_FOR(sampler, &writer->opened->samplers) {
        uint64_t *total = (*sampler)->is_helper ? &totals->lost_sideband : &totals->lost_samples;
        *total += writer->lost[(*sampler)->index];
    }
    return NULL;
}
