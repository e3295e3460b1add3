#include "perfdata/order.h"

#include "base/buffer.h"
#include "base/radix_sort.h"
#include "perfdata/callchain.h"
#include "perfdata/counts.h"
#include "perfdata/decode.h"

/* Past this much, the older half goes on regardless. Some files have no rounds, and in those that
 * do, a round may hold the full rings of hundreds of CPUs. */
#define MAX_HELD_BYTES ((size_t)32 << 20)
#define MAX_HELD_BYTES_IN_ROUNDS ((size_t)250 << 20)
/* Deferred frames follow when the task returns to user mode, which is mostly at once. */
#define MAX_DEFERRAL_RECORDS 4096

#define PREFETCHED_RECORDS 16
#define CHUNK_BYTES ((size_t)64 << 10)

/** Records stay where they were copied to, and a chunk is used again once all of its have gone. */
struct chunk {
    uint8_t *bytes;
    size_t records;
};

struct order {
    const struct recording *recording;
    struct record_sink sink;
    VEC(struct chunk) chunks;
    VEC(size_t) idle_chunks;
    size_t filling, filled_bytes; /* the chunk that takes new records */
    /* By time. The value is a record's position in all the chunks, times CHUNK_BYTES, plus its
     * size. */
    VEC(struct key_value) held;
    struct counts counts;
    struct buffer callchain, lbr_calls;
    bool is_unsorted, has_rounds;
    uint64_t latest, latest_of_last_round;
    uint64_t malformed;
};

struct order *order_new(const struct recording *recording, struct record_sink sink)
{
    struct order *order = NEW(struct order);
    order->recording = recording;
    order->sink = sink;
    order->counts = counts_make();
    vec_push(&order->chunks, (struct chunk){.bytes = allocate(CHUNK_BYTES, 1)});
    return order;
}

void order_free(struct order *order)
{
    if (!order)
        return;
    VEC_FOR(chunk, &order->chunks)
        free(chunk->bytes);
    vec_clear(&order->chunks);
    vec_clear(&order->idle_chunks);
    buffer_clear(&order->callchain);
    buffer_clear(&order->lbr_calls);
    counts_clear(&order->counts);
    vec_clear(&order->held);
    free(order);
}

static size_t chunk_of(struct key_value held)
{
    return held.value / CHUNK_BYTES / CHUNK_BYTES;
}

static struct span held_record(const struct order *order, size_t index)
{
    struct key_value held = order->held.items[index];
    const uint8_t *bytes = order->chunks.items[chunk_of(held)].bytes;
    return (struct span){bytes + held.value / CHUNK_BYTES % CHUNK_BYTES, held.value % CHUNK_BYTES};
}

static void change_chunk(struct order *order)
{
    order->filled_bytes = 0;
    if (!order->chunks.items[order->filling].records)
        return;
    if (order->idle_chunks.count) {
        order->filling = vec_pop(&order->idle_chunks);
    } else {
        order->filling = order->chunks.count;
        vec_push(&order->chunks, (struct chunk){.bytes = allocate(CHUNK_BYTES, 1)});
    }
}

static void hold(struct order *order, struct span record, uint64_t time)
{
    if (record.size > CHUNK_BYTES - order->filled_bytes)
        change_chunk(order);
    struct chunk *chunk = &order->chunks.items[order->filling];
    memcpy(chunk->bytes + order->filled_bytes, record.bytes, record.size);
    chunk->records++;
    uint64_t position = order->filling * CHUNK_BYTES + order->filled_bytes;
    vec_push(&order->held, (struct key_value){time, position * CHUNK_BYTES + record.size});
    order->filled_bytes += record.size;
}

static size_t held_bytes(const struct order *order)
{
    return (order->chunks.count - order->idle_chunks.count) * CHUNK_BYTES +
           order->held.count * sizeof(struct key_value);
}

/* `index` is the sample's. */
static void mend_callchain(struct order *order, size_t index, struct sample *sample)
{
    bool swapped = order->recording->swapped;
    struct span deferred = {0};
    uint64_t cookie = 0;
    if (callchain_is_deferred(sample->callchain, swapped, &cookie)) {
        size_t end = MIN(order->held.count, index + MAX_DEFERRAL_RECORDS);
        while (++index < end &&
               !callchain_in_record(held_record(order, index), swapped, cookie, &deferred))
            continue;
    }
    if (swapped || deferred.size)
        sample->callchain =
            callchain_rewrite(sample->callchain, deferred, swapped, &order->callchain);
    if (swapped)
        sample->lbr_calls =
            callchain_rewrite(sample->lbr_calls, (struct span){0}, true, &order->lbr_calls);
}

static struct error *decode_and_deliver(struct order *order, size_t index)
{
    struct record record;
    if (!record_decode(order->recording, held_record(order, index), &record)) {
        order->malformed++;
        return NULL;
    }
    if (record.kind == RECORD_SAMPLE) {
        mend_callchain(order, index, &record.sample);
        if (record.sample.counts.size && record.sample.evsel->attr.read_format & PERF_FORMAT_ID)
            return counts_expand(&order->counts, order->recording, &record, order->sink);
    }
    return record.kind == RECORD_IGNORED ? NULL : order->sink.accept(order->sink.context, &record);
}

static void sort_held(struct order *order)
{
    if (order->is_unsorted)
        radix_sort(order->held.items, order->held.count);
    order->is_unsorted = false;
}

static struct error *release_first(struct order *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCHED_RECORDS < count)
            __builtin_prefetch(held_record(order, i + PREFETCHED_RECORDS).bytes);
        if (i + PREFETCH_DISTANCE < count && order->sink.prefetch)
            order->sink.prefetch(
                order->sink.context,
                record_ip(order->recording, held_record(order, i + PREFETCH_DISTANCE)));
        TRY(decode_and_deliver(order, i));
        size_t chunk = chunk_of(order->held.items[i]);
        if (--order->chunks.items[chunk].records == 0 && chunk != order->filling)
            vec_push(&order->idle_chunks, chunk);
    }
    if (count)
        vec_remove(&order->held, 0, count);
    return NULL;
}

static bool is_sample(const struct order *order, struct span record)
{
    struct cursor in = cursor_over(record, order->recording->swapped);
    return record_header_read(&in).type == PERF_RECORD_SAMPLE;
}

struct error *order_add(struct order *order, struct span record)
{
    uint64_t time = record_time(order->recording, record);
    if (!time && is_sample(order, record))
        time = order->latest;
    if (time < order->latest)
        order->is_unsorted = true;
    order->latest = MAX(order->latest, time);
    hold(order, record, time);
    if (held_bytes(order) < (order->has_rounds ? MAX_HELD_BYTES_IN_ROUNDS : MAX_HELD_BYTES))
        return NULL;
    sort_held(order);
    return release_first(order, order->held.count / 2);
}

struct error *order_end_round(struct order *order)
{
    uint64_t limit = order->latest_of_last_round;
    order->latest_of_last_round = order->latest;
    order->has_rounds = true;
    return order_release_through(order, limit);
}

struct error *order_release_through(struct order *order, uint64_t time)
{
    sort_held(order);
    return release_first(order, vec_count_up_to(&order->held, time));
}

void order_allow_backlog(struct order *order)
{
    order->has_rounds = true;
}

struct error *order_finish(struct order *order)
{
    sort_held(order);
    return release_first(order, order->held.count);
}

uint64_t order_malformed_count(const struct order *order)
{
    return order->malformed;
}
