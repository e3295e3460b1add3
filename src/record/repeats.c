#include "record/repeats.h"

struct births {
    uint32_t key;
    uint32_t count;
};

struct stream_key {
    uint32_t tid, cpu, evsel;
};

struct stream {
    struct stream_key key;
    uint32_t births; /* of the thread id, when `id` was chosen */
    uint64_t id;
};

struct repeats repeats_make(void)
{
    return (struct repeats){TABLE_OF(struct stream), TABLE_OF(struct births)};
}

void repeats_clear(struct repeats *repeats)
{
    table_clear(&repeats->streams);
    table_clear(&repeats->births);
}

void repeats_note_birth(struct repeats *repeats, uint32_t tid)
{
    struct births *births = table_insert(&repeats->births, &tid, NULL);
    births->count++;
}

bool repeats_include(struct repeats *repeats, const struct sample *sample, uint64_t id)
{
    const struct births *births = table_insert(&repeats->births, &sample->tid, NULL);
    struct stream_key key = {sample->tid, sample->cpu, (uint32_t)sample->evsel->index};
    struct stream *stream = table_insert(&repeats->streams, &key, NULL);
    if (!stream->id || stream->births != births->count)
        *stream = (struct stream){key, births->count, id};
    return stream->id != id;
}
