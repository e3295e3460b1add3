#include "record/writer_thread.h"

#include "base/clock.h"
#include "perfdata/decode.h"
#include "perfdata/encode.h"
#include "perfdata/order.h"
#include "perfdata/writer.h"
#include "record/bursts/bursts.h"
#include "record/calibration/ladder.h"
#include "record/calibration/landing.h"
#include "record/cgroups.h"
#include "record/host.h"
#include "record/host_topology.h"
#include "record/jit/follower.h"
#include "record/pages/page_sizes.h"
#include "record/remaps.h"
#include "record/scrub/scrubber.h"
#include "record/stacks/watcher.h"
#include "record/synthesize.h"
#include "recover/completer.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define FLUSH_INTERVAL_NS (200 * NS_PER_MS)

struct writer_thread {
    const struct record_options *options;
    const struct recording *opened;
    struct queue *queue;
    struct heap_tracker *heap;
    struct notes *notes;
    struct recording *written;
    struct names *names;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct scrubber *scrubber;
    struct bursts *bursts;
    struct order *order;
    struct writer *file;
    struct synthesizer *synthesizer;
    struct jit_follower *jit;
    struct stack_watcher *stacks;
    struct cgroups cgroups;
    struct remaps remaps;
    struct landing landing;
    struct page_sizes page_sizes;
    bool samples_other_tasks, has_described_kernel;

    pthread_t thread;
    bool is_running;
    atomic_bool has_failed;
    struct error *failure;
    struct recorder_totals totals;
    uint64_t *lost; /* by evsel */
    uint64_t flushed_ns;
};

static struct recording *describe_file(const struct record_options *options,
                                       const struct recording *opened)
{
    struct recording *written = host_recording_new();
    written->format_version = FORMAT_VERSION;
    written->compression_level = options->compression_level;
    host_describe(written);
    host_read_topology(&written->topology, options->wants_physical_addresses);
    for (char **word = options->command; word && *word; word++)
        vec_push(&written->command, string_copy(*word));
    VEC_FOR(pmu, &opened->pmus)
        recording_add_pmu(written, pmu->type, pmu->name);
    VEC_FOR(evsel, &opened->evsels) {
        struct perf_event_attr attr = attr_for_file(&(*evsel)->attr, options->keeps_stack);
        recording_store_source(recording_add_evsel(written, &attr, (*evsel)->name),
                               (*evsel)->stored);
    }
    const struct buffer *formats = &opened->tracing.section;
    tracing_data_take(&written->tracing, (struct span){formats->bytes, formats->size});
    return written;
}

static bool is_excluded(const struct sample *sample)
{
    const struct perf_event_attr *attr = &sample->evsel->attr;
    return sample->mode == MODE_USER ? attr->exclude_user
                                     : sample->mode == MODE_KERNEL && attr->exclude_kernel;
}

/* A source that cannot choose between user and kernel code, or between loads and stores, has the
 * others taken out here. */
static bool is_wanted(enum access_op wanted, const struct sample *sample)
{
    const struct access *access = &sample->access;
    if (sample->evsel->is_auxiliary || is_excluded(sample))
        return false;
    if (wanted != OP_LOAD && wanted != OP_STORE)
        return true;
    return access->status != ACCESS_NONE && (access->op == OP_UNKNOWN || access->op & wanted);
}

static struct error *add_sideband(void *context, struct record *record)
{
    struct writer_thread *writer = context;
    machine_apply(writer->machine, record);
    return writer_add(writer->file, record);
}

/* Listing the kernel's symbols takes long, so it waits for the first sample that needs them. */
static struct error *add_kernel(struct writer_thread *writer, const struct sample *sample)
{
    if (writer->has_described_kernel || sample->mode != MODE_KERNEL)
        return NULL;
    writer->has_described_kernel = true;
    struct store *store = writer->options->skips_store ? NULL : catalog_store(writer->catalog);
    return running_kernel_describe(store, sample->time,
                                   (struct record_sink){add_sideband, writer, NULL});
}

static struct error *add_remapping(struct writer_thread *writer, const struct sample *sample)
{
    const struct thread *thread = machine_thread(writer->machine, sample->pid, sample->tid);
    struct record record;
    return remaps_find(&writer->remaps, thread, sample, &record) ? add_sideband(writer, &record)
                                                                 : NULL;
}

static void add_page_size(struct writer_thread *writer, struct sample *sample)
{
    const struct thread *thread = machine_thread(writer->machine, sample->pid, sample->tid);
    page_sizes_fill(&writer->page_sizes, &thread->process->space, sample);
}

static void complete_sample(struct writer_thread *writer, struct record *record)
{
    struct sample *sample = &record->sample;
    struct thread *thread = machine_thread(writer->machine, sample->pid, sample->tid);
    completer_run(writer->completer, thread, sample);
    heap_tracker_process_record(writer->heap, writer->machine, record);
    stack_watcher_add(writer->stacks, record);
}

/* Bursts come last, because the addresses that they are given reach the file too. */
static void scrub_and_log(struct writer_thread *writer, struct sample *sample)
{
    const struct thread *thread = machine_thread(writer->machine, sample->pid, sample->tid);
    if (!writer->options->keeps_stack)
        scrubber_run(writer->scrubber, &thread->process->space, sample);
    bursts_add_sample(writer->bursts, thread, sample);
}

static struct error *complete_and_write(void *context, struct record *record)
{
    struct writer_thread *writer = context;
    bursts_complete_writes(writer->bursts, record->time,
                           (struct write_completion){writer->machine, writer->completer,
                                                     writer->heap, writer->scrubber},
                           &writer->written->watched_writes);
    heap_tracker_advance_to(writer->heap, writer->machine, record);
    switch (record->kind) {
    case RECORD_SAMPLE:
        complete_sample(writer, record);
        if (!is_wanted(writer->options->operations, &record->sample)) {
            scrub_and_log(writer, &record->sample);
            return NULL;
        }
        TRY(add_kernel(writer, &record->sample));
        TRY(cgroups_synthesize_before(&writer->cgroups, record,
                                      (struct record_sink){add_sideband, writer, NULL}));
        TRY(add_remapping(writer, &record->sample));
        scrub_and_log(writer, &record->sample);
        add_page_size(writer, &record->sample);
        writer->totals.samples++;
        break;
    case RECORD_LOST:
        writer->lost[record->loss.evsel->index] += record->loss.count;
        break;
    case RECORD_CGROUP:
        return writer_add(writer->file, record);
    case RECORD_THROTTLE:
        writer->totals.throttles++;
        break;
    default:
        machine_apply(writer->machine, record);
        heap_tracker_process_record(writer->heap, writer->machine, record);
        stack_watcher_add(writer->stacks, record);
    }
    jit_follower_add(writer->jit, writer->machine, record);
    return writer_add(writer->file, record);
}

/* Puts synthesized records before the first that needs them, and drops other tasks' samples. */
static struct error *synthesize_and_filter(void *context, struct record *record)
{
    struct writer_thread *writer = context;
    TRY(synthesize_before(writer->synthesizer, record,
                          (struct record_sink){complete_and_write, writer, NULL}));
    if (record->kind == RECORD_SAMPLE && writer->samples_other_tasks &&
        !machine_has_thread(writer->machine, record->pid, record->tid))
        return NULL;
    /* Tasks outside our pid namespace are all called 0, and their memory must not be mixed up. */
    if ((record->kind == RECORD_MMAP || record->kind == RECORD_COMM) && !record->pid)
        return NULL;
    return complete_and_write(writer, record);
}

static struct error *write_batch(struct writer_thread *writer, const struct buffer *records)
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

static struct error *write_queue(struct writer_thread *writer)
{
    for (;;) {
        OWNED(batch) *batch = queue_pop(writer->queue);
        if (!batch) {
            bursts_stop(writer->bursts);
            return order_finish(writer->order);
        }
        bursts_lock(writer->bursts);
        struct error *failure = write_batch(writer, &batch->records);
        bursts_unlock(writer->bursts);
        TRY(failure);
        heap_tracker_end_round(writer->heap, batch->started_ns);
        held_files_expire(catalog_options(writer->catalog)->held, batch->started_ns);
    }
}

static void *run_thread(void *context)
{
    struct writer_thread *writer = context;
    writer->failure = write_queue(writer);
    writer->has_failed = writer->failure != NULL;
    return NULL;
}

static bool has_interrupted_samples(const struct recording *recording)
{
    VEC_FOR(evsel, &recording->evsels) {
        if ((*evsel)->ip == IP_INTERRUPTED)
            return true;
    }
    return false;
}

struct error *writer_thread_start(const struct record_options *options, const struct evlist *evlist,
                                  const struct output_file *output_file, struct queue *queue,
                                  struct heap_tracker *heap, struct notes *notes,
                                  struct held_files *held, struct writer_thread **out)
{
    OWNED(writer_thread) *writer = NEW(struct writer_thread);
    const struct recording *opened = evlist->recording;
    writer->options = options;
    writer->synthesizer = synthesizer_new(&options->targets);
    writer->cgroups = cgroups_read(options->wants_cgroups);
    writer->samples_other_tasks = evlist->samples_other_tasks;
    writer->opened = opened;
    writer->queue = queue;
    writer->heap = heap;
    writer->notes = notes;
    writer->jit = jit_follower_new(notes);
    writer->page_sizes = page_sizes_new();
    writer->written = describe_file(options, opened);
    writer->names = names_new();
    struct catalog_options live = {
        .is_live = true, .keeps_binaries = !options->skips_store, .held = held};
    writer->catalog = catalog_new(&live, writer->names);
    store_serve(catalog_store(writer->catalog), output_file->fd);
    writer->machine = machine_new(writer->catalog, writer->names);
    writer->completer = completer_new(true);
    writer->scrubber = scrubber_new(completer_code(writer->completer), writer->names);
    writer->stacks = stack_watcher_new(opened, writer->machine, completer_code(writer->completer));
    if (has_interrupted_samples(writer->written))
        writer->landing = landing_find();
    completer_set_skid(writer->completer, writer->landing.skid);
    writer->order = order_new(opened, (struct record_sink){synthesize_and_filter, writer, NULL});
    writer->lost = allocate(opened->evsels.count, sizeof *writer->lost);
    TRY(writer_open(output_file->fd, output_file->name, writer->written, &writer->file));
    if (!options->skips_bursts)
        TRY(bursts_start(opened, writer->machine, completer_code(writer->completer),
                         &writer->bursts));
    errno = pthread_create(&writer->thread, NULL, run_thread, writer);
    if (errno)
        return error_errno("cannot start a thread");
    writer->is_running = true;
    *out = TAKE(writer);
    return NULL;
}

void writer_thread_free(struct writer_thread *writer)
{
    if (!writer)
        return;
    error_free(writer_thread_join(writer));
    bursts_free(writer->bursts);
    writer_free(writer->file);
    order_free(writer->order);
    synthesizer_free(writer->synthesizer);
    jit_follower_free(writer->jit);
    cgroups_clear(&writer->cgroups);
    remaps_clear(&writer->remaps);
    page_sizes_clear(&writer->page_sizes);
    stack_watcher_free(writer->stacks);
    scrubber_free(writer->scrubber);
    completer_free(writer->completer);
    machine_free(writer->machine);
    catalog_free(writer->catalog);
    names_free(writer->names);
    recording_free(writer->written);
    free(writer->lost);
    free(writer);
}

bool writer_thread_has_failed(const struct writer_thread *writer)
{
    return writer->has_failed;
}

struct error *writer_thread_join(struct writer_thread *writer)
{
    if (writer->is_running) {
        queue_close(writer->queue);
        pthread_join(writer->thread, NULL);
    }
    writer->is_running = false;
    return TAKE(writer->failure);
}

uint64_t writer_thread_losses(const struct writer_thread *writer, const struct evsel *evsel)
{
    return writer->lost[evsel->index];
}

struct error *writer_thread_add_losses(struct writer_thread *writer, const struct evsel *evsel,
                                       uint64_t count)
{
    struct record record = {.kind = RECORD_LOST,
                            .time = clock_now_ns(),
                            .pid = NO_TASK,
                            .tid = NO_TASK,
                            .loss = {.evsel = evsel, .count = count}};
    return count ? complete_and_write(writer, &record) : NULL;
}

void writer_thread_set_running(struct writer_thread *writer, const struct evsel *evsel, double part)
{
    writer->written->evsels.items[evsel->index]->missed_part = 1 - part;
}

struct error *writer_thread_finish(struct writer_thread *writer, struct recorder_totals *totals)
{
    jit_follower_finish(writer->jit, &writer->written->jit_maps);
    stack_watcher_finish(writer->stacks, &writer->written->sightings);
    bursts_finish(writer->bursts, &writer->written->estimates);
    bursts_summarize(writer->bursts, writer->notes);
    bool may_keep = !writer->options->skips_store;
    if (may_keep)
        landing_keep(writer->landing);
    ladder_add(writer->written, may_keep);
    VEC_FOR(note, &writer->notes->all)
        notes_add(&writer->written->notes, *note);
    TRY(writer_finish(writer->file));
    *totals = writer->totals;
    totals->bytes = writer_size(writer->file);
    VEC_FOR(evsel, &writer->opened->evsels) {
        uint64_t *total = (*evsel)->is_auxiliary ? &totals->lost_sideband : &totals->lost_samples;
        *total += writer->lost[(*evsel)->index];
    }
    return NULL;
}
