/* What has been worked out about a sample, kept for the next one that is just like it.
 *
 * Without registers or a heap block, as perf records them, samples of one instruction and address
 * have the same names. */
#pragma once

#include "resolve/types/type_names.h"

/** Each part is filled in when first asked for. */
struct findings {
    struct code_names *code;
    bool has_data, has_type, has_type_names;
    struct data_names data;
    struct data_type type;
    struct type_names type_names;
};

struct resolve_cache {
    struct known_findings *known;
    unsigned bits;        /* it has room for 2 to this power */
    uint64_t data_losses; /* since it last grew: findings with data that had to make room */
    uint64_t epoch;
    struct findings unshared;
};

struct resolve_cache resolve_cache_make(void);
void resolve_cache_clear(struct resolve_cache *cache);

/** Valid until the next call. */
struct findings *resolve_cache_find(struct resolve_cache *cache, const struct sample *sample)
    __attribute__((returns_nonnull));
/** Starts to fetch the findings of samples that come in no order of instruction. Only for these
 *  does it keep more than the latest few. */
void resolve_cache_expect(struct resolve_cache *cache, const struct sample_place *places,
                          size_t count);
/** Says that some address may have changed its meaning. */
void resolve_cache_outdate(struct resolve_cache *cache);
