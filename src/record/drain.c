#include "record/drain.h"

#include "base/clock.h"
#include "perfdata/decode.h"
#include "record/aux_drain.h"

#include <poll.h>

/* Bursts need to know soon which code is hot. */
#define IDLE_WAIT_MS 20
/* Ordering holds a record back until the next pass. After new code is mapped, that pass comes this
 * soon, so that the writer can read /proc/PID before the process exits. Meanwhile the wake-up rings
 * are not polled, to bound their cost. */
#define FOLLOW_UP_MS 1
/* Samples mean nothing without their mappings, which are therefore the last to be dropped. */
#define SIDEBAND_RESERVE_BYTES ((size_t)32 << 20)
/* A flush of packets takes longer the more threads run. The next waits this many times as long,
 * but not so long that the heap's events pile up. */
#define FLUSH_PAUSE_FACTOR 20
#define LONGEST_FLUSH_PAUSE_NS (100 * NS_PER_MS)

/* A thread that starts while memprof attaches may both inherit an event and have it opened, and
 * then takes every sample twice. The two copies have different ids, and the first id seen wins. */
struct first_seen_id {
    struct first_seen_id_key {
        uint32_t tid, cpu, evsel;
    } key;
    uint32_t forks; /* of the thread id, when `id` was chosen */
    uint64_t id;
};

/* Tells a thread from an earlier one that had its id. */
struct fork_count {
    uint32_t key; /* the thread id */
    uint32_t count;
};

struct drain {
    struct evlist *evlist;
    struct queue *queue;
    struct children *children;
    struct held_files *held;
    VEC(struct pollfd) polled; /* the wake-up rings come last */
    size_t polled_without_wakeups;
    unsigned follow_ups; /* passes that are due soon */
    struct table first_seen_ids, fork_counts;
    uint64_t *dropped;   /* by evsel */
    struct batch *batch; /* NULL unless one waits for a flush */
    VEC(struct aux_drain) aux;
    struct moment flushed; /* when the last batch's last pass began */
    uint64_t next_flush_ns;
};

static void poll_rings(struct drain *drain, enum ring_role role)
{
    VEC_FOR(ring, &drain->evlist->rings) {
        if (ring->role == role)
            vec_push(&drain->polled, (struct pollfd){.fd = ring->fd, .events = POLLIN});
    }
}

struct drain *drain_new(struct evlist *evlist, struct queue *queue, struct children *children,
                        struct held_files *held, int other_fd)
{
    struct drain *drain = NEW(struct drain);
    drain->evlist = evlist;
    drain->queue = queue;
    drain->children = children;
    drain->held = held;
    drain->dropped = allocate(evlist->recording->evsels.count, sizeof *drain->dropped);
    vec_push(&drain->polled, (struct pollfd){.fd = other_fd, .events = POLLIN});
    poll_rings(drain, RING_SAMPLES);
    poll_rings(drain, RING_AUX);
    poll_rings(drain, RING_SIDEBAND);
    drain->polled_without_wakeups = drain->polled.count;
    poll_rings(drain, RING_WAKEUP);
    drain->first_seen_ids = TABLE_OF(struct first_seen_id);
    drain->fork_counts = TABLE_OF(struct fork_count);
    VEC_FOR(ring, &evlist->rings) {
        if (ring->role == RING_AUX)
            vec_push(&drain->aux, aux_drain_make(ring, evlist->recording));
    }
    drain->flushed = moment_now();
    return drain;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    vec_clear(&drain->polled);
    table_clear(&drain->first_seen_ids);
    table_clear(&drain->fork_counts);
    VEC_FOR(aux, &drain->aux)
        aux_drain_clear(aux);
    vec_clear(&drain->aux);
    batch_free(drain->batch);
    free(drain->dropped);
    free(drain);
}

void drain_wait(struct drain *drain, uint64_t deadline_ns)
{
    uint64_t now = clock_now_ns();
    uint64_t left_ms = deadline_ns > now ? (deadline_ns - now) / NS_PER_MS + 1 : 0;
    uint64_t wait_ms = drain->follow_ups ? FOLLOW_UP_MS : IDLE_WAIT_MS;
    poll(drain->polled.items,
         drain->follow_ups ? drain->polled_without_wakeups : drain->polled.count,
         (int)MIN(wait_ms, left_ms));
    /* An event whose tasks have all ended stays ready for ever. */
    VEC_FOR(entry, &drain->polled) {
        if (entry->revents & (POLLHUP | POLLERR))
            entry->fd = -1;
    }
}

/* The kernel gives a stack dump its full size, however little of it is valid. The field is that
 * size, the bytes, and the valid size. */
static void append_trimmed(struct buffer *out, struct span record, struct span stack)
{
    uint64_t full = 0, kept = (stack.size + 7) & ~(uint64_t)7;
    if (stack.bytes)
        memcpy(&full, stack.bytes - sizeof full, sizeof full);
    if (kept >= full) {
        buffer_append(out, record.bytes, record.size);
        return;
    }
    size_t start = out->size, before = (size_t)(stack.bytes - record.bytes);
    size_t after = before + full + (kept ? 0 : sizeof full);
    buffer_append(out, record.bytes, before - sizeof full);
    buffer_u64(out, kept);
    buffer_append(out, stack.bytes, kept);
    buffer_append(out, record.bytes + after, record.size - after);
    uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static uint32_t *forks_of(struct drain *drain, uint32_t tid)
{
    return &((struct fork_count *)table_insert(&drain->fork_counts, &tid, NULL))->count;
}

static void enqueue_sideband(struct drain *drain, struct span encoded, struct buffer *out)
{
    const struct recording *recording = drain->evlist->recording;
    struct record record;
    bool is_decoded = record_decode(recording, encoded, &record);
    if (is_decoded && record.kind == RECORD_MMAP)
        held_files_add_container(drain->held, &record);
    if (is_decoded && record.kind == RECORD_FORK) {
        children_add_fork(drain->children, &record);
        if (drain->evlist->may_have_duplicates)
            ++*forks_of(drain, record.tid);
    }
    if (queue_bytes(drain->queue) + out->size >= QUEUE_LIMIT_BYTES + SIDEBAND_RESERVE_BYTES)
        drain->dropped[recording->evsels.count - 1]++; /* the sideband event is the last */
    else
        buffer_append(out, encoded.bytes, encoded.size);
}

static bool is_duplicate(struct drain *drain, struct span record, const struct sample *sample)
{
    if (!drain->evlist->may_have_duplicates)
        return false;
    struct cursor in = cursor_over(record, false);
    record_header_read(&in);
    uint64_t id = cursor_u64(&in); /* PERF_SAMPLE_IDENTIFIER */
    uint32_t forks = *forks_of(drain, sample->tid);
    struct first_seen_id_key key = {sample->tid, sample->cpu, (uint32_t)sample->evsel->index};
    struct first_seen_id *kept = table_insert(&drain->first_seen_ids, &key, NULL);
    if (!kept->id || kept->forks != forks)
        *kept = (struct first_seen_id){key, forks, id};
    return kept->id != id;
}

static void enqueue_sample(struct drain *drain, struct span encoded, struct buffer *out)
{
    struct record record;
    if (!record_decode(drain->evlist->recording, encoded, &record) || record.kind != RECORD_SAMPLE)
        buffer_append(out, encoded.bytes, encoded.size);
    else if (is_duplicate(drain, encoded, &record.sample))
        return;
    else if (queue_bytes(drain->queue) + out->size >= QUEUE_LIMIT_BYTES)
        drain->dropped[record.sample.evsel->index]++;
    else
        append_trimmed(out, encoded, record.sample.stack);
}

/* Whether the rings now have all that was sampled before this. */
static bool flush_if_due(struct drain *drain, uint64_t now)
{
    if (!drain->evlist->holds_packets)
        return true;
    if (now < drain->next_flush_ns)
        return false;
    uint64_t cpu_ns = clock_thread_cpu_ns();
    evlist_flush(drain->evlist);
    cpu_ns = clock_thread_cpu_ns() - cpu_ns;
    drain->next_flush_ns =
        clock_now_ns() + MIN(FLUSH_PAUSE_FACTOR * cpu_ns, LONGEST_FLUSH_PAUSE_NS);
    return true;
}

void drain_pass(struct drain *drain)
{
    if (!drain->batch)
        drain->batch = NEW(struct batch);
    struct batch *batch = drain->batch;
    struct moment start = moment_now();
    batch->started_ns = start.ns;
    bool is_whole = flush_if_due(drain, start.ns), has_new_code = false;
    size_t room = QUEUE_LIMIT_BYTES - MIN(queue_bytes(drain->queue), QUEUE_LIMIT_BYTES);
    VEC_FOR(aux, &drain->aux)
        aux_drain_pass(aux, drain->flushed, room, &batch->records);
    VEC_FOR(ring, &drain->evlist->rings) {
        if (ring->role == RING_AUX)
            continue;
        ring_begin(ring);
        for (struct span record; ring_next(ring, &record);) {
            if (ring->role == RING_SAMPLES)
                enqueue_sample(drain, record, &batch->records);
            else if (ring->role == RING_SIDEBAND)
                enqueue_sideband(drain, record, &batch->records);
            else
                has_new_code = true;
        }
    }
    /* The mapping that woke the recorder may have reached the sideband only after this pass. */
    if (has_new_code)
        drain->follow_ups = 2;
    else
        drain->follow_ups = drain->follow_ups ? drain->follow_ups - 1 : batch->records.size != 0;
    if (!is_whole)
        return;
    drain->flushed = start;
    queue_push(drain->queue, TAKE(drain->batch));
}

uint64_t drain_dropped(const struct drain *drain, const struct evsel *evsel)
{
    uint64_t dropped = drain->dropped[evsel->index];
    VEC_FOR(aux, &drain->aux)
        dropped += aux->ring->aux_evsel == evsel ? aux->losses.dropped : 0;
    return dropped;
}

void drain_tell_of_packets(const struct drain *drain, struct notes *notes)
{
    struct aux_losses all = {0};
    VEC_FOR(aux, &drain->aux)
        aux_losses_add(&all, &aux->losses);
    if (drain->aux.count)
        aux_losses_tell(&all, drain->aux.items[0].ring->aux_evsel->source->name, notes);
}
