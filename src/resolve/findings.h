/* What has been worked out about a sample, kept for the next one that is just like it.
 *
 * Without registers or a heap block, as perf records them, samples of one instruction and address
 * have the same names. One lookup, fetched ahead, then stands for a dozen that each wait for the
 * last. */
#pragma once

#include "resolve/type_names.h"
#include "sample/event.h"

/** The tables, outside the resolver, in which like samples tend to find the same entry. */
enum hint {
    HINT_ROW,
    HINT_CALLERS,
    HINT_COUNT,
};

/** Each part is filled in when first asked for. */
struct findings {
    struct code_names *code;
    uint32_t hints[HINT_COUNT]; /* for table_insert_hinted() */
    bool has_data, has_type, has_type_names;
    struct data_names data;
    struct data_type type;
    struct type_names type_names;
};

struct findings_cache {
    struct table known;
    struct table_forecast forecast;
    uint32_t epoch;
    const struct table *hinted[HINT_COUNT]; /* borrowed; NULL until a hint is used */
    struct findings unshared;
};

struct findings_cache findings_cache_make(void);
void findings_cache_clear(struct findings_cache *cache);

/** Valid until the next call. */
struct findings *findings_of(struct findings_cache *cache, const struct sample *sample)
    __attribute__((returns_nonnull));
/** Starts to fetch the findings of a coming sample, and what they refer to. */
void findings_expect(struct findings_cache *cache, const struct sample_place *place);
/** Says that some address may have changed its meaning. */
void findings_outdate(struct findings_cache *cache);
