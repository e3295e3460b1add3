#include "pipeline/bundles.h"

#include "base/buffer.h"
#include "base/keyed.h"

#define PREFETCHED_BUNDLES 8

struct chain {
    uint64_t key;       /* its hash */
    size_t start, size; /* in a buffer */
};

struct bundles {
    struct packing packing;
    size_t samples;
    struct table all, chains;
    struct buffer chain_bytes;
    struct keyed_list by_ip;

    /* Bundles that wait to be looked up together, and their chains. */
    struct table_batch waiting;
    struct chain waiting_chains[TABLE_BATCH_ENTRIES];
    struct buffer waiting_chain_bytes;
};

struct bundles *bundles_new(const struct packing *packing)
{
    struct bundles *bundles = NEW(struct bundles);
    bundles->packing = *packing;
    bundles->all = (struct table){.key_size = packing->key_size, .entry_size = packing->size};
    bundles->chains = TABLE_OF(struct chain);
    bundles->waiting = table_batch_make(&bundles->all);
    return bundles;
}

void bundles_free(struct bundles *bundles)
{
    if (!bundles)
        return;
    table_clear(&bundles->all);
    table_clear(&bundles->chains);
    buffer_clear(&bundles->chain_bytes);
    vec_clear(&bundles->by_ip.all);
    table_batch_clear(&bundles->waiting);
    buffer_clear(&bundles->waiting_chain_bytes);
    free(bundles);
}

/* Of the waiting bundle at the index. */
static void keep_chain(struct bundles *bundles, size_t index)
{
    const struct chain *waiting = &bundles->waiting_chains[index];
    if (!waiting->size)
        return;
    struct chain *chain = table_insert(&bundles->chains, &waiting->key, NULL);
    if (chain->size)
        return;
    *chain = (struct chain){waiting->key, bundles->chain_bytes.size, waiting->size};
    buffer_append(&bundles->chain_bytes, bundles->waiting_chain_bytes.bytes + waiting->start,
                  waiting->size);
}

static void merge_waiting(struct bundles *bundles)
{
    const struct packing *packing = &bundles->packing;
    struct table_batch *waiting = &bundles->waiting;
    table_batch_insert(waiting, &bundles->all);
    for (size_t i = 0; i < waiting->count; i++) {
        struct totals *sum =
            packed_totals(packing, table_entry(&bundles->all, waiting->indexes[i]));
        if (!sum->amount.samples)
            keep_chain(bundles, i);
        totals_add(sum, packed_totals(packing, table_batch_entry(waiting, i)));
    }
}

static void append_waiting(struct bundles *bundles)
{
    for (size_t i = 0; i < bundles->waiting.count; i++) {
        keep_chain(bundles, i);
        table_append(&bundles->all, table_batch_entry(&bundles->waiting, i));
    }
}

static void take_in_waiting(struct bundles *bundles)
{
    if (bundles->packing.details & DETAIL_TIME)
        append_waiting(bundles);
    else
        merge_waiting(bundles);
    bundles->waiting.count = bundles->waiting_chain_bytes.size = 0;
}

struct bundles_size bundles_add(struct bundles *bundles, const struct bundle *more)
{
    size_t index = bundles->waiting.count++;
    void *packed = table_batch_entry(&bundles->waiting, index);
    bundle_pack(&bundles->packing, more, packed);
    if (bundles->packing.details & DETAIL_STACK) {
        struct span chain = more->sample->callchain;
        bundles->waiting_chains[index] =
            (struct chain){packed_chain_hash(&bundles->packing, packed),
                           bundles->waiting_chain_bytes.size, chain.size};
        buffer_append(&bundles->waiting_chain_bytes, chain.bytes, chain.size);
    }
    if (bundles->waiting.count == TABLE_BATCH_ENTRIES)
        take_in_waiting(bundles);
    size_t count = bundles->all.count;
    return (struct bundles_size){++bundles->samples, count,
                                 count * bundles->all.entry_size + bundles->chain_bytes.size};
}

static struct error *pass_on(const struct bundles *bundles, size_t index, struct bundle_sink sink)
{
    const void *packed = table_entry(&bundles->all, index);
    struct sample sample;
    struct bundle bundle = {.sample = &sample};
    bundle_unpack(&bundles->packing, packed, &bundle);
    if (bundles->chains.count) {
        const struct chain *chain =
            table_find(&bundles->chains, &(uint64_t){packed_chain_hash(&bundles->packing, packed)});
        if (chain)
            sample.callchain =
                (struct span){bundles->chain_bytes.bytes + chain->start, chain->size};
    }
    return sink.accept(sink.context, &bundle);
}

static struct error *pass_on_by_time(const struct bundles *bundles, struct bundle_sink sink)
{
    uint64_t ips[TABLE_BATCH_ENTRIES];
    for (size_t first = 0; first < bundles->all.count; first += TABLE_BATCH_ENTRIES) {
        size_t count = MIN(bundles->all.count - first, TABLE_BATCH_ENTRIES);
        for (size_t i = 0; i < count; i++)
            ips[i] = packed_ip(table_prefetch(&bundles->all, first + i));
        sink.expect(sink.context, ips, count);
        for (size_t i = 0; i < count; i++)
            TRY(pass_on(bundles, first + i, sink));
    }
    return NULL;
}

static struct error *pass_on_by_ip(struct bundles *bundles, struct bundle_sink sink)
{
    size_t count = bundles->all.count;
    struct keyed_list *by_ip = &bundles->by_ip;
    by_ip->all.count = 0;
    vec_reserve(&by_ip->all, count);
    for (size_t i = 0; i < count; i++)
        vec_push(&by_ip->all, (struct keyed){packed_ip(table_entry(&bundles->all, i)), i});
    keyed_list_sort(by_ip);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCHED_BUNDLES < count)
            table_prefetch(&bundles->all, by_ip->all.items[i + PREFETCHED_BUNDLES].value);
        TRY(pass_on(bundles, by_ip->all.items[i].value, sink));
    }
    return NULL;
}

struct error *bundles_release(struct bundles *bundles, struct bundle_sink sink)
{
    if (!bundles->all.count && !bundles->waiting.count)
        return NULL;
    take_in_waiting(bundles);
    TRY(bundles->packing.details & DETAIL_TIME ? pass_on_by_time(bundles, sink)
                                               : pass_on_by_ip(bundles, sink));
    table_empty(&bundles->all);
    table_empty(&bundles->chains);
    bundles->samples = bundles->chain_bytes.size = 0;
    return NULL;
}
