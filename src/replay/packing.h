/* A bundle in few bytes: a key that like samples share, and then its totals. Of a callchain, only a
 * hash is kept. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "perfdata/recording.h"
#include "sample/contention.h"
#include "sample/totals.h"

#define MAX_DETAIL_WORDS 5

/** One sample, or several like ones. Once it has been packed, `sample` has neither its time nor
 *  the details that were not kept. */
struct bundle {
    struct sample *sample;
    struct totals totals;
    uint64_t time_ns; /* since the recording's first sample */
    enum encounter encounter;
};

struct bundle_sink {
    struct error *(*accept)(void *context, const struct bundle *bundle);
    /** Tells of the next samples, up to TABLE_BATCH_ENTRIES, where they come unsorted. */
    void (*expect)(void *context, const struct sample_place *places, size_t count);
    /** Tells of the instructions that the next samples are sorted by. */
    void (*foresee)(void *context, const uint64_t *ips, size_t count);
    void *context;
};

struct packing {
    const struct recording *recording;
    unsigned details;
    size_t key_size, size;

    /* Private. */
    size_t word_offsets[MAX_DETAIL_WORDS], word_count;
};

/** Borrows the recording. `details` are those to be kept. */
struct packing packing_make(const struct recording *recording, unsigned details);

/** Registers and stack dumps, and what a recorder has made of them, have no place in it. */
static inline bool sample_can_be_packed(const struct sample *sample)
{
    return !sample->registers.valid && !sample->stack.size && !sample->is_complete;
}

static inline struct totals *packed_totals(const struct packing *packing, void *packed)
{
    return (void *)((char *)packed + packing->key_size);
}

struct sample_place packed_place(const void *packed);
/** Only with DETAIL_STACK. */
uint64_t packed_chain_hash(const struct packing *packing, const void *packed);
/** Unpacks it for the sink, and gives its sample the callchain. */
struct error *packed_pass_on(const struct packing *packing, const void *packed, struct span chain,
                             struct bundle_sink sink) MUST_CHECK;

/** Zero is an empty list. */
struct packed_list {
    struct buffer bundles;
    size_t count;
    /* With DETAIL_STACK: their callchains one after another, and where each ends. */
    struct buffer chains;
    VEC(size_t) chain_ends;
};

void packed_list_clear(struct packed_list *list);
/** Keeps its memory. */
void packed_list_empty(struct packed_list *list);
void packed_list_add(struct packed_list *list, const struct packing *packing,
                     const struct bundle *bundle);
/** Empty without DETAIL_STACK. */
struct span packed_list_chain(const struct packed_list *list, size_t index);
/** In their order. The list must have at most TABLE_BATCH_ENTRIES. */
struct error *packed_list_pass_on(const struct packed_list *list, const struct packing *packing,
                                  struct bundle_sink sink) MUST_CHECK;

static inline void *packed_list_at(const struct packed_list *list, const struct packing *packing,
                                   size_t index)
{
    return list->bundles.bytes + index * packing->size;
}
