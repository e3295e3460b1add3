/* What has been worked out about a sample, kept for the next one that is just like it.
 *
 * Without registers or a heap block, as perf records them, samples of one instruction and address
 * have the same names. Only the latest are kept, so that they stay in the CPU's cache. */
#pragma once

#include "resolve/type_names.h"

/** Each part is filled in when first asked for. */
struct findings {
    struct code_names *code;
    bool has_data, has_type, has_type_names;
    struct data_names data;
    struct data_type type;
    struct type_names type_names;
};

struct findings_cache {
    struct known_findings *known;
    uint64_t epoch;
    struct findings unshared;
};

struct findings_cache findings_cache_make(void);
void findings_cache_clear(struct findings_cache *cache);

/** Valid until the next call. */
struct findings *findings_of(struct findings_cache *cache, const struct sample *sample)
    __attribute__((returns_nonnull));
/** Says that some address may have changed its meaning. */
void findings_outdate(struct findings_cache *cache);
