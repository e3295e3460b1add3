#include "perfdata/order.h"

#include "base/buffer.h"
#include "perfdata/counts.h"
#include "perfdata/decode.h"

/* Some files have no rounds. Past this much, the older half goes on regardless. */
#define MAX_HELD_BYTES ((size_t)64 << 20)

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
    bool is_unsorted, has_passed_samples;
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

static void swap_callchain(struct order *order, struct sample *sample)
{
    order->callchain.size = 0;
    for (struct cursor in = cursor_over(sample->callchain, true); in.left;)
        buffer_u64(&order->callchain, cursor_u64(&in));
    sample->callchain.bytes = order->callchain.bytes;
}

static struct error *pass_sample(struct order *order, struct event *event)
{
    struct sample *sample = &event->sample;
    order->has_passed_samples = true;
    if (order->recording->swapped)
        swap_callchain(order, sample);
    if (sample->counts.size && sample->sampler->attr.read_format & PERF_FORMAT_ID)
        return counts_expand(&order->counts, order->recording, event, order->sink);
    return order->sink.accept(order->sink.context, event);
}

static struct error *pass_on(struct order *order, struct span record)
{
    struct event event;
    if (!record_decode(order->recording, record, &event)) {
        order->malformed++;
        return NULL;
    }
    if (event.kind == EVENT_SAMPLE)
        return pass_sample(order, &event);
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
    for (size_t i = 0; i < count; i++) {
        const struct held *held = &order->held.items[i];
        TRY(pass_on(order, (struct span){order->bytes.bytes + held->offset, held->size}));
    }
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

struct error *order_add(struct order *order, struct span record)
{
    uint64_t time = record_time(order->recording, record);
    if (time < order->latest)
        order->is_unsorted = true;
    order->latest = MAX(order->latest, time);
    vec_push(&order->held, (struct held){time, (uint32_t)order->bytes.size, (uint32_t)record.size});
    buffer_append(&order->bytes, record.bytes, record.size);
    if (order->bytes.size < MAX_HELD_BYTES)
        return NULL;
    sort_held(order);
    return release_first(order, order->held.count / 2);
}

struct error *order_end_round(struct order *order)
{
    uint64_t limit = order->latest_of_last_round;
    order->latest_of_last_round = order->latest;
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

bool order_has_passed_samples(const struct order *order)
{
    return order->has_passed_samples;
}

uint64_t order_malformed_count(const struct order *order)
{
    return order->malformed;
}
