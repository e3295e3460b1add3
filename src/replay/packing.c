#include "replay/packing.h"

#include <xxhash.h>

#define WORD_BYTES sizeof(uint64_t)

struct key {
    uint64_t ip, address;
    uint32_t pid, tid, cpu;
    uint16_t evsel;
    uint8_t mode : 3, status : 3, encounter : 2;
    uint8_t op : 3, method : 4, is_ip_exact : 1;
    /* Those that are kept: the sample's own words, the callchain's hash, and last the time. */
    uint64_t words[];
};

static const struct {
    enum detail detail;
    size_t offset;
} detail_words[MAX_DETAIL_WORDS] = {
    {DETAIL_PERIOD, offsetof(struct sample, period)},
    {DETAIL_WEIGHT, offsetof(struct sample, weight)},
    {DETAIL_DATA_SOURCE, offsetof(struct sample, data_source)},
    {DETAIL_PHYSICAL_ADDRESS, offsetof(struct sample, physical_address)},
    {DETAIL_PAGE_SIZE, offsetof(struct sample, data_page_size)},
};

struct packing packing_make(const struct recording *recording, unsigned details)
{
    struct packing packing = {recording, .details = details};
    for (size_t i = 0; i < MAX_DETAIL_WORDS; i++) {
        if (details & detail_words[i].detail)
            packing.word_offsets[packing.word_count++] = detail_words[i].offset;
    }
    size_t words = packing.word_count + !!(details & DETAIL_STACK) + !!(details & DETAIL_TIME);
    packing.key_size = sizeof(struct key) + words * WORD_BYTES;
    packing.size = packing.key_size + sizeof(struct totals);
    return packing;
}

static void bundle_pack(const struct packing *packing, const struct bundle *bundle, void *packed)
{
    const struct sample *sample = bundle->sample;
    struct key *key = packed;
    *key = (struct key){.ip = sample->ip,
                        .address = sample->access.address,
                        .pid = sample->pid,
                        .tid = sample->tid,
                        .cpu = packing->details & DETAIL_CPU ? sample->cpu : 0,
                        .evsel = (uint16_t)sample->evsel->index,
                        .mode = sample->mode,
                        .status = sample->access.status,
                        .op = sample->access.op,
                        .method = sample->access.method,
                        .is_ip_exact = sample->is_ip_exact,
                        .encounter = bundle->encounter};
    uint64_t *word = key->words;
    for (size_t i = 0; i < packing->word_count; i++)
        memcpy(word++, (const char *)sample + packing->word_offsets[i], WORD_BYTES);
    if (packing->details & DETAIL_STACK)
        *word++ = XXH3_64bits(sample->callchain.bytes, sample->callchain.size);
    if (packing->details & DETAIL_TIME)
        *word = bundle->time_ns;
    *packed_totals(packing, packed) = bundle->totals;
}

static void bundle_unpack(const struct packing *packing, const void *packed, struct bundle *bundle)
{
    const struct key *key = packed;
    struct sample *sample = bundle->sample;
    sample_reset(sample, packing->recording->evsels.items[key->evsel]);
    sample->ip = key->ip;
    sample->pid = key->pid;
    sample->tid = key->tid;
    sample->cpu = key->cpu;
    sample->mode = key->mode;
    sample->is_ip_exact = key->is_ip_exact;
    sample->access.status = key->status;
    sample->access.op = key->op;
    sample->access.method = key->method;
    sample->access.address = key->address;
    const uint64_t *word = key->words;
    for (size_t i = 0; i < packing->word_count; i++)
        memcpy((char *)sample + packing->word_offsets[i], word++, WORD_BYTES);
    word += !!(packing->details & DETAIL_STACK);
    bundle->time_ns = packing->details & DETAIL_TIME ? *word : 0;
    bundle->encounter = key->encounter;
    memcpy(&bundle->totals, (const char *)packed + packing->key_size, sizeof bundle->totals);
}

struct sample_place packed_place(const void *packed)
{
    const struct key *key = packed;
    return (struct sample_place){key->ip, key->address};
}

uint64_t packed_chain_hash(const struct packing *packing, const void *packed)
{
    return ((const struct key *)packed)->words[packing->word_count];
}

struct error *packed_pass_on(const struct packing *packing, const void *packed, struct span chain,
                             struct bundle_sink sink)
{
    struct sample sample;
    struct bundle bundle = {.sample = &sample};
    bundle_unpack(packing, packed, &bundle);
    sample.callchain = chain;
    return sink.accept(sink.context, &bundle);
}

void packed_list_clear(struct packed_list *list)
{
    buffer_clear(&list->bundles);
    buffer_clear(&list->chains);
    vec_clear(&list->chain_ends);
}

void packed_list_empty(struct packed_list *list)
{
    list->bundles.size = list->count = list->chains.size = list->chain_ends.count = 0;
}

void packed_list_add(struct packed_list *list, const struct packing *packing,
                     const struct bundle *bundle)
{
    bundle_pack(packing, bundle, buffer_room(&list->bundles, packing->size));
    list->bundles.size += packing->size;
    list->count++;
    if (packing->details & DETAIL_STACK) {
        buffer_append(&list->chains, bundle->sample->callchain.bytes,
                      bundle->sample->callchain.size);
        vec_push(&list->chain_ends, list->chains.size);
    }
}

struct span packed_list_chain(const struct packed_list *list, size_t index)
{
    if (!list->chains.size)
        return (struct span){0};
    size_t start = index ? list->chain_ends.items[index - 1] : 0;
    return (struct span){list->chains.bytes + start, list->chain_ends.items[index] - start};
}

struct error *packed_list_pass_on(const struct packed_list *list, const struct packing *packing,
                                  struct bundle_sink sink)
{
    struct sample_place places[TABLE_BATCH_ENTRIES];
    for (size_t i = 0; i < list->count; i++)
        places[i] = packed_place(packed_list_at(list, packing, i));
    sink.expect(sink.context, places, list->count);
    for (size_t i = 0; i < list->count; i++)
        TRY(packed_pass_on(packing, packed_list_at(list, packing, i), packed_list_chain(list, i),
                           sink));
    return NULL;
}
