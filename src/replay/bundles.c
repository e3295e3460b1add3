#include "replay/bundles.h"

#include "base/keyed.h"

#define PREFETCHED_BUNDLES 8

struct chain {
    uint64_t key;       /* its hash */
    size_t start, size; /* in `chain_bytes` */
};

struct bundles {
    struct packing packing;
    size_t samples;
    struct table all, chains;
    struct buffer chain_bytes;
    struct keyed_list by_ip;
    VEC(uint64_t) distinct_ips;
};

struct bundles *bundles_new(const struct packing *packing)
{
    struct bundles *bundles = NEW(struct bundles);
    bundles->packing = *packing;
    bundles->all = (struct table){.key_size = packing->key_size, .entry_size = packing->size};
    bundles->chains = TABLE_OF(struct chain);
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
    vec_clear(&bundles->distinct_ips);
    free(bundles);
}

static void keep_chain(struct bundles *bundles, const void *packed, struct span bytes)
{
    if (!bytes.size)
        return;
    uint64_t hash = packed_chain_hash(&bundles->packing, packed);
    struct chain *chain = table_insert(&bundles->chains, &hash, NULL);
    if (!chain->size) {
        *chain = (struct chain){hash, bundles->chain_bytes.size, bytes.size};
        buffer_append(&bundles->chain_bytes, bytes.bytes, bytes.size);
    }
}

static struct span kept_chain(const struct bundles *bundles, const void *packed)
{
    if (!bundles->chains.count)
        return (struct span){0};
    uint64_t hash = packed_chain_hash(&bundles->packing, packed);
    const struct chain *chain = table_find(&bundles->chains, &hash);
    return chain ? (struct span){bundles->chain_bytes.bytes + chain->start, chain->size}
                 : (struct span){0};
}

void bundles_add(struct bundles *bundles, const struct packed_list *samples)
{
    const struct packing *packing = &bundles->packing;
    uint32_t indexes[TABLE_BATCH_ENTRIES];
    for (size_t first = 0; first < samples->count; first += TABLE_BATCH_ENTRIES) {
        size_t count = MIN(samples->count - first, TABLE_BATCH_ENTRIES);
        table_insert_batch(&bundles->all, packed_list_at(samples, packing, first), count, indexes);
        for (size_t i = 0; i < count; i++) {
            void *bundle = table_entry(&bundles->all, indexes[i]);
            struct totals *sum = packed_totals(packing, bundle);
            if (!sum->amount.samples)
                keep_chain(bundles, bundle, packed_list_chain(samples, first + i));
            totals_add(sum, packed_totals(packing, packed_list_at(samples, packing, first + i)));
        }
    }
    bundles->samples += samples->count;
}

struct bundles_size bundles_size(const struct bundles *bundles)
{
    size_t count = bundles->all.count;
    return (struct bundles_size){bundles->samples, count,
                                 count * bundles->all.entry_size + bundles->chain_bytes.size};
}

void bundles_sort(struct bundles *bundles)
{
    size_t count = bundles->all.count;
    struct keyed_list *by_ip = &bundles->by_ip;
    by_ip->all.count = 0;
    vec_reserve(&by_ip->all, count);
    for (size_t i = 0; i < count; i++)
        vec_push(&by_ip->all, (struct keyed){packed_place(table_entry(&bundles->all, i)).ip, i});
    keyed_list_sort(by_ip);
    bundles->distinct_ips.count = 0;
    VEC_FOR(item, &by_ip->all) {
        if (item == by_ip->all.items || item->key != item[-1].key)
            vec_push(&bundles->distinct_ips, item->key);
    }
}

struct error *bundles_release(struct bundles *bundles, struct bundle_sink sink)
{
    const struct keyed_list *by_ip = &bundles->by_ip;
    size_t count = bundles->all.count;
    sink.foresee(sink.context, bundles->distinct_ips.items, bundles->distinct_ips.count);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCHED_BUNDLES < count)
            table_prefetch(&bundles->all, by_ip->all.items[i + PREFETCHED_BUNDLES].value);
        const void *packed = table_entry(&bundles->all, by_ip->all.items[i].value);
        TRY(packed_pass_on(&bundles->packing, packed, kept_chain(bundles, packed), sink));
    }
    table_empty(&bundles->all);
    table_empty(&bundles->chains);
    bundles->samples = bundles->chain_bytes.size = 0;
    return NULL;
}
