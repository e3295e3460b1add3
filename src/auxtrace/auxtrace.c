#include "auxtrace/auxtrace.h"

#include "auxtrace/spe_injected.h"

#ifdef HAVE_LIBIPT
extern const struct aux_decoder intel_pt_decoder;
#else
static const struct aux_decoder intel_pt_decoder = {AUX_TYPE_INTEL_PT, "Intel PT",
                                                    .lack = "this memprof was built without libipt",
                                                    .inject_letters = "=i10us"};
#endif
static const struct aux_decoder intel_bts = {AUX_TYPE_INTEL_BTS, "Intel BTS",
                                             .inject_letters = "=b"};
static const struct aux_decoder coresight = {AUX_TYPE_CORESIGHT, "Arm CoreSight",
                                             .inject_letters = "=i1000i"};
extern const struct aux_decoder arm_spe_decoder;
static const struct aux_decoder unknown = {AUX_TYPE_NONE, "hardware", .inject_letters = ""};
static const struct aux_decoder *const decoders[] = {&intel_pt_decoder, &intel_bts, &coresight,
                                                     &arm_spe_decoder};

struct queue {
    struct aux_stream stream;
    uint64_t next; /* the time that none of its samples precedes */
};

struct queue_entry {
    uint32_t key; /* the stream's index */
    struct queue *queue;
};

/** The task on a CPU, or a thread's process. */
struct task_entry {
    uint32_t key;
    uint32_t pid, tid;
};

struct auxtrace {
    struct aux_session session;
    const struct aux_decoder *decoder; /* NULL until the trace is known */
    void *state;                       /* NULL if it is not decoded */
    struct table queues, cpus, threads;
    VEC(struct queue *) waiting; /* a heap of those that have bytes, the earliest first */
    size_t breaks_taken;
    struct spe_injected injected;
};

struct auxtrace *auxtrace_new(const struct aux_session *session)
{
    struct auxtrace *trace = NEW(struct auxtrace);
    *trace = (struct auxtrace){*session, .queues = TABLE_OF(struct queue_entry),
                               .cpus = TABLE_OF(struct task_entry),
                               .threads = TABLE_OF(struct task_entry)};
    for (size_t i = 0; i < COUNT_OF(decoders) && !session->itrace.is_off; i++)
        session->data->wanted_types |= decoders[i]->open ? 1U << decoders[i]->type : 0;
    return trace;
}

void auxtrace_free(struct auxtrace *trace)
{
    if (!trace)
        return;
    TABLE_FOR(struct queue_entry, entry, &trace->queues) {
        if (entry->queue->stream.state && trace->decoder->free_stream)
            trace->decoder->free_stream(entry->queue->stream.state);
        aux_stream_clear(&entry->queue->stream);
        free(entry->queue);
    }
    if (trace->state)
        trace->decoder->free(trace->state);
    table_clear(&trace->queues);
    table_clear(&trace->cpus);
    table_clear(&trace->threads);
    vec_clear(&trace->waiting);
    free(trace);
}

static const struct aux_decoder *decoder_of(uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(decoders); i++) {
        if (decoders[i]->type == type)
            return decoders[i];
    }
    return &unknown;
}

packet_reader auxtrace_packet_reader(uint32_t type)
{
    return decoder_of(type)->next_access;
}

static void start_decoder(struct auxtrace *trace)
{
    struct aux_session *session = &trace->session;
    trace->decoder = decoder_of(session->data->type);
    if (!aux_data_is_wanted(session->data))
        return;
    SCOPED(buffer) unheeded = {0};
    for (int letter = 'A'; letter <= 'z'; letter++) {
        if (itrace_has(&session->itrace, (char)letter) && !strchr(trace->decoder->letters, letter))
            buffer_u8(&unheeded, (uint8_t)letter);
    }
    if (unheeded.size)
        aux_note(session, "--itrace=%s has no effect on %s here", buffer_text(&unheeded),
                 trace->decoder->name);
    trace->state = trace->decoder->open(session);
}

static void wait_in_line(struct auxtrace *trace, struct queue *queue)
{
    vec_push(&trace->waiting, queue);
    struct queue **heap = trace->waiting.items;
    size_t at = trace->waiting.count - 1;
    for (; at && heap[(at - 1) / 2]->next > queue->next; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = queue;
}

static struct queue *take_earliest(struct auxtrace *trace)
{
    struct queue **heap = trace->waiting.items;
    struct queue *earliest = heap[0], *last = vec_pop(&trace->waiting);
    size_t at = 0, count = trace->waiting.count;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && heap[child + 1]->next < heap[child]->next;
        if (last->next <= heap[child]->next)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return earliest;
}

static void add_chunk(struct auxtrace *trace, struct aux_chunk chunk)
{
    struct queue_entry *entry = table_insert(&trace->queues, &chunk.index, NULL);
    if (!entry->queue) {
        entry->queue = NEW(struct queue);
        *entry->queue = (struct queue){{chunk.cpu, NO_TASK, chunk.tid, .data = trace->session.data,
                                        .is_snapshot = trace->session.is_snapshot},
                                       AUX_DRAINED};
    }
    struct queue *queue = entry->queue;
    vec_push(&queue->stream.chunks, chunk);
    if (queue->next == AUX_DRAINED) {
        queue->next = 0;
        wait_in_line(trace, queue);
    }
}

static void add_break(struct auxtrace *trace, struct aux_break lost)
{
    TABLE_FOR(struct queue_entry, entry, &trace->queues) {
        struct aux_stream *stream = &entry->queue->stream;
        if (stream->cpu == NO_CPU ? stream->tid != lost.tid : stream->cpu != lost.cpu)
            continue;
        size_t at = vec_count_up_to(&stream->breaks, lost.offset);
        vec_insert(&stream->breaks, at, lost.offset);
    }
}

static void take_new_data(struct auxtrace *trace)
{
    struct aux_data *data = trace->session.data;
    VEC_FOR(chunk, &data->chunks)
        add_chunk(trace, *chunk);
    data->chunks.count = 0;
    /* A snapshot's offsets are not those of the kernel. */
    for (; trace->breaks_taken < data->breaks.count && !trace->session.is_snapshot;
         trace->breaks_taken++)
        add_break(trace, data->breaks.items[trace->breaks_taken]);
}

static struct error *run_stream(struct auxtrace *trace, struct aux_stream *stream, uint64_t limit,
                                uint64_t *next)
{
    const struct task_entry *task = table_find(&trace->cpus, &stream->cpu);
    if (!task)
        task = table_find(&trace->threads, &stream->tid);
    if (task) {
        stream->pid = task->pid;
        stream->tid = task->tid;
    }
    return trace->decoder->run(trace->state, stream, limit, next);
}

static struct error *run_before(struct auxtrace *trace, uint64_t time)
{
    while (trace->waiting.count && trace->waiting.items[0]->next < time) {
        struct queue *queue = take_earliest(trace);
        uint64_t limit = trace->waiting.count ? trace->waiting.items[0]->next : AUX_DRAINED;
        limit = queue->next ? MIN(limit, time - 1) : 0;
        TRY(run_stream(trace, &queue->stream, trace->session.is_timeless ? AUX_DRAINED : limit,
                       &queue->next));
        if (queue->next != AUX_DRAINED)
            wait_in_line(trace, queue);
    }
    return NULL;
}

/* Its id may be used again. */
static struct error *run_ending_thread(struct auxtrace *trace, uint32_t tid)
{
    TABLE_FOR(struct queue_entry, entry, &trace->queues) {
        struct aux_stream *stream = &entry->queue->stream;
        uint64_t next = 0;
        if (stream->cpu == NO_CPU && stream->tid == tid)
            TRY(run_stream(trace, stream, AUX_DRAINED, &next));
    }
    return NULL;
}

static void set_task(struct table *table, uint32_t key, uint32_t pid, uint32_t tid)
{
    if (key != UINT32_MAX && tid != NO_TASK)
        *(struct task_entry *)table_insert(table, &key, NULL) = (struct task_entry){key, pid, tid};
}

static void follow_tasks(struct auxtrace *trace, const struct record *record)
{
    set_task(&trace->threads, record->tid, record->pid, record->tid);
    if (record->kind != RECORD_SWITCH)
        return;
    const struct switch_record *change = &record->change;
    if (change->is_out)
        set_task(&trace->cpus, change->cpu, change->next_pid, change->next_tid);
    else
        set_task(&trace->cpus, change->cpu, record->pid, record->tid);
}

struct error *auxtrace_advance(struct auxtrace *trace, struct record *record)
{
    spe_injected_mend(&trace->injected, trace->session.recording, record);
    if (!trace->decoder && trace->session.data->type)
        start_decoder(trace);
    if (!trace->state)
        return NULL;
    take_new_data(trace);
    if (!trace->session.is_timeless)
        TRY(run_before(trace, record->time));
    follow_tasks(trace, record);
    if (record->kind != RECORD_EXIT || !(trace->session.is_timeless || trace->session.reads_code))
        return NULL;
    record->kind = RECORD_IGNORED;
    return trace->session.is_timeless ? run_ending_thread(trace, record->tid) : NULL;
}

static void note_skipped_trace(struct auxtrace *trace)
{
    const struct aux_decoder *decoder = trace->decoder;
    aux_note(&trace->session,
             "its %s trace data is skipped%s%s; `perf inject --itrace%s -i %s -o samples.data` "
             "turns it into samples that memprof reads",
             decoder->name, decoder->lack ? ", as " : "", decoder->lack ? decoder->lack : "",
             decoder->inject_letters, trace->session.path);
}

struct error *auxtrace_finish(struct auxtrace *trace)
{
    struct aux_session *session = &trace->session;
    if (!trace->decoder)
        start_decoder(trace);
    if (session->data->has_trace && !trace->decoder->open && !session->itrace.is_off)
        note_skipped_trace(trace);
    if (!trace->state)
        return NULL;
    take_new_data(trace);
    TRY(run_before(trace, AUX_DRAINED));
    size_t breaks = session->data->breaks.count;
    if (breaks)
        aux_note(session,
                 "the trace was cut off %zu time%s, as when its buffer is full; a larger "
                 "AUX buffer loses less",
                 breaks, breaks == 1 ? "" : "s");
    if (trace->decoder->finish)
        trace->decoder->finish(trace->state);
    return NULL;
}
