#include "perfdata/order.h"

#include "base/buffer.h"
#include "perfdata/callchain.h"
#include "perfdata/counts.h"
#include "perfdata/decode.h"

/* Past this much, the older half goes on regardless. Some files have no rounds, and in those that
 * do, a round may hold the full rings of hundreds of CPUs. */
#define MAX_HELD_BYTES ((size_t)64 << 20)
#define MAX_HELD_BYTES_IN_ROUNDS ((size_t)250 << 20)
/* Deferred frames follow when the task returns to user mode, which is mostly at once. */
#define MAX_DEFERRAL_RECORDS 4096

struct held {
    uint64_t time;
    uint32_t offset, size;
};

struct order {
    const struct recording *recording;
    struct event_sink sink;
    struct buffer bytes, spare;
    VEC(struct held) held;
    struct counts counts;
    struct buffer callchain;
    bool is_unsorted, has_rounds;
    uint64_t latest, latest_of_last_round;
    uint64_t malformed;
};

struct order *order_new(const struct recording *recording, struct event_sink sink)
{
    struct order *order = NEW(struct order);
    order->recording = recording;
    order->sink = sink;
    order->counts = counts_make();
    return order;
}

void order_free(struct order *order)
{
    if (!order)
        return;
    buffer_clear(&order->bytes);
    buffer_clear(&order->spare);
    buffer_clear(&order->callchain);
    counts_clear(&order->counts);
    vec_clear(&order->held);
    free(order);
}

static struct span held_record(const struct order *order, size_t index)
{
    const struct held *held = &order->held.items[index];
    return (struct span){order->bytes.bytes + held->offset, held->size};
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
}

static struct error *pass_on(struct order *order, size_t index)
{
    struct event event;
    if (!record_decode(order->recording, held_record(order, index), &event)) {
        order->malformed++;
        return NULL;
    }
    if (event.kind == EVENT_SAMPLE) {
        mend_callchain(order, index, &event.sample);
        if (event.sample.counts.size && event.sample.sampler->attr.read_format & PERF_FORMAT_ID)
            return counts_expand(&order->counts, order->recording, &event, order->sink);
    }
    return event.kind == EVENT_IGNORED ? NULL : order->sink.accept(order->sink.context, &event);
}

static int by_time_then_arrival(const void *left, const void *right)
{
    const struct held *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static void sort_held(struct order *order)
{
    if (order->is_unsorted)
        vec_sort(&order->held, by_time_then_arrival);
    order->is_unsorted = false;
}

static struct error *release_first(struct order *order, size_t count)
{
    if (!count)
        return NULL;
    for (size_t i = 0; i < count; i++)
        TRY(pass_on(order, i));
    vec_remove(&order->held, 0, count);
    struct buffer kept = order->spare;
    kept.size = 0;
    VEC_FOR(held, &order->held) {
        buffer_append(&kept, order->bytes.bytes + held->offset, held->size);
        held->offset = (uint32_t)(kept.size - held->size);
    }
    order->spare = order->bytes;
    order->bytes = kept;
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
    vec_push(&order->held, (struct held){time, (uint32_t)order->bytes.size, (uint32_t)record.size});
    buffer_append(&order->bytes, record.bytes, record.size);
    size_t size = order->bytes.size + order->held.count * sizeof(struct held);
    if (size < (order->has_rounds ? MAX_HELD_BYTES_IN_ROUNDS : MAX_HELD_BYTES))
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

struct error *order_finish(struct order *order)
{
    sort_held(order);
    return release_first(order, order->held.count);
}

uint64_t order_malformed_count(const struct order *order)
{
    return order->malformed;
}
