/* A bundle in few bytes: a key that like samples share, and then its totals. Of a callchain, only a
 * hash is kept. */
#pragma once

#include "perfdata/recording.h"
#include "sample/totals.h"

#define MAX_DETAIL_WORDS 5

/** One sample, or several like ones. In `sample`, details that were not asked for may be zero. */
struct bundle {
    struct sample *sample;
    struct totals totals;
    uint64_t time_ns; /* since the recording's first sample */
    bool is_contended;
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

void bundle_pack(const struct packing *packing, const struct bundle *bundle, void *packed);
/** Fills in the bundle and its sample, apart from the callchain. */
void bundle_unpack(const struct packing *packing, const void *packed, struct bundle *bundle);

static inline struct totals *packed_totals(const struct packing *packing, void *packed)
{
    return (void *)((char *)packed + packing->key_size);
}

uint64_t packed_ip(const void *packed);
/** Only with DETAIL_STACK. */
uint64_t packed_chain_hash(const struct packing *packing, const void *packed);
