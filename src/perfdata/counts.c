#include "perfdata/counts.h"

#include "perfdata/format.h"

struct last_count {
    struct counter_key {
        uint64_t id, tid;
    } key;
    uint64_t value;
};

struct counts counts_make(void)
{
    return (struct counts){TABLE_OF(struct last_count)};
}

void counts_clear(struct counts *counts)
{
    table_clear(&counts->last);
}

static void skip_words(struct cursor *in, uint64_t present)
{
    cursor_array(in, (uint64_t)__builtin_popcountll(present), 8);
}

/* An inherited counter has its parent's id, and a count for each thread. */
static uint64_t growth_of(struct counts *counts, const struct sample *sample, uint64_t id,
                          uint64_t value)
{
    struct counter_key key = {id, sample->evsel->attr.inherit ? sample->tid : 0};
    struct last_count *last = table_insert(&counts->last, &key, NULL);
    uint64_t growth = value >= last->value ? value - last->value : value;
    last->value = value;
    return growth;
}

struct error *counts_expand(struct counts *counts, const struct recording *recording,
                            const struct record *record, struct record_sink sink)
{
    const struct sample *sample = &record->sample;
    uint64_t format = sample->evsel->attr.read_format;
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    bool is_group = format & PERF_FORMAT_GROUP;
    struct cursor in = cursor_over(sample->counts, recording->swapped);
    uint64_t members = is_group ? cursor_u64(&in) : 1;
    skip_words(&in, is_group ? times : 0);
    for (; members; members--) {
        uint64_t value = cursor_u64(&in);
        skip_words(&in, is_group ? 0 : times);
        uint64_t id = cursor_u64(&in);
        skip_words(&in, format & PERF_FORMAT_LOST);
        struct evsel *member = is_group ? recording_evsel_with_id(recording, id)
                                        : recording->evsels.items[sample->evsel->index];
        struct record own = *record;
        own.sample.period = growth_of(counts, sample, id, value);
        if (!member || !own.sample.period)
            continue;
        if (member != sample->evsel && !member->attr.sample_period && !member->leader)
            member->leader = sample->evsel;
        own.sample.evsel = member;
        TRY(sink.accept(sink.context, &own));
    }
    return NULL;
}
