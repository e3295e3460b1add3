#include "record/drain.h"

#include "base/clock.h"
#include "perfdata/decode.h"
#include "record/repeats.h"

#include <poll.h>

#define IDLE_WAIT_MS 100
/* A record leaves the ordering stage one pass after its own, so that pass comes soon: its process
 * may have to be looked at. Until then the doorbells wake nobody, which bounds what they cost. */
#define FOLLOW_UP_MS 1
/* Samples mean nothing without their mappings, which are therefore the last to be dropped. */
#define SIDEBAND_RESERVE_BYTES ((size_t)32 << 20)

struct drain {
    struct evlist *evlist;
    struct queue *queue;
    VEC(struct pollfd) polled; /* the doorbells come last */
    size_t polled_without_doorbells;
    unsigned follow_ups; /* passes that are due soon */
    struct repeats repeats;
    uint64_t *dropped; /* by evsel */
};

static void poll_rings(struct drain *drain, enum ring_role role)
{
    VEC_FOR(ring, &drain->evlist->rings) {
        if (ring->role == role)
            vec_push(&drain->polled, (struct pollfd){.fd = ring->fd, .events = POLLIN});
    }
}

struct drain *drain_new(struct evlist *evlist, struct queue *queue, int other_fd)
{
    struct drain *drain = NEW(struct drain);
    drain->evlist = evlist;
    drain->queue = queue;
    drain->dropped = allocate(evlist->recording->evsels.count, sizeof *drain->dropped);
    vec_push(&drain->polled, (struct pollfd){.fd = other_fd, .events = POLLIN});
    poll_rings(drain, RING_SAMPLES);
    poll_rings(drain, RING_SIDEBAND);
    drain->polled_without_doorbells = drain->polled.count;
    poll_rings(drain, RING_DOORBELL);
    drain->repeats = repeats_make();
    return drain;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    vec_clear(&drain->polled);
    repeats_clear(&drain->repeats);
    free(drain->dropped);
    free(drain);
}

void drain_wait(struct drain *drain, uint64_t deadline_ns)
{
    uint64_t now = clock_now_ns();
    uint64_t left_ms = deadline_ns > now ? (deadline_ns - now) / NS_PER_MS + 1 : 0;
    uint64_t wait_ms = drain->follow_ups ? FOLLOW_UP_MS : IDLE_WAIT_MS;
    poll(drain->polled.items,
         drain->follow_ups ? drain->polled_without_doorbells : drain->polled.count,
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

static void take_sideband(struct drain *drain, struct span raw, struct buffer *out)
{
    const struct recording *recording = drain->evlist->recording;
    struct record record;
    if (drain->evlist->has_repeats && record_decode(recording, raw, &record) &&
        record.kind == RECORD_FORK)
        repeats_note_birth(&drain->repeats, record.tid);
    if (queue_bytes(drain->queue) + out->size >= QUEUE_LIMIT_BYTES + SIDEBAND_RESERVE_BYTES)
        drain->dropped[recording->evsels.count - 1]++;
    else
        buffer_append(out, raw.bytes, raw.size);
}

static bool is_repeat(struct drain *drain, struct span record, const struct sample *sample)
{
    if (!drain->evlist->has_repeats)
        return false;
    struct cursor in = cursor_over(record, false);
    record_header_read(&in);
    return repeats_include(&drain->repeats, sample, cursor_u64(&in)); /* PERF_SAMPLE_IDENTIFIER */
}

static void take_sample(struct drain *drain, struct span raw, struct buffer *out)
{
    struct record record;
    if (!record_decode(drain->evlist->recording, raw, &record) || record.kind != RECORD_SAMPLE)
        buffer_append(out, raw.bytes, raw.size);
    else if (is_repeat(drain, raw, &record.sample))
        return;
    else if (queue_bytes(drain->queue) + out->size >= QUEUE_LIMIT_BYTES)
        drain->dropped[record.sample.evsel->index]++;
    else
        append_trimmed(out, raw, record.sample.stack);
}

void drain_pass(struct drain *drain)
{
    struct batch *batch = NEW(struct batch);
    batch->started_ns = clock_now_ns();
    bool has_rung = false;
    VEC_FOR(ring, &drain->evlist->rings) {
        ring_begin(ring);
        for (struct span record; ring_next(ring, &record);) {
            if (ring->role == RING_SAMPLES)
                take_sample(drain, record, &batch->records);
            else if (ring->role == RING_SIDEBAND)
                take_sideband(drain, record, &batch->records);
            else
                has_rung = true;
        }
    }
    /* The mapping that rang may have reached the sideband only after this pass. */
    if (has_rung)
        drain->follow_ups = 2;
    else
        drain->follow_ups = drain->follow_ups ? drain->follow_ups - 1 : batch->records.size != 0;
    queue_push(drain->queue, batch);
}

uint64_t drain_dropped(const struct drain *drain, const struct evsel *evsel)
{
    return drain->dropped[evsel->index];
}
