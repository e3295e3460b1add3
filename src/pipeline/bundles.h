/* Holds samples until they are named, and adds up like ones, so that each is named only once.
 *
 * Samples are alike if they have the same event, thread, instruction and address, and agree in
 * the details that will be read. They have the same names as long as no mapping or task changes.
 * Where their time will be read, no two are alike. */
#pragma once

#include "base/error.h"
#include "pipeline/packing.h"

struct bundle_sink {
    struct error *(*accept)(void *context, const struct bundle *bundle);
    /** Tells of the next instructions, up to TABLE_BATCH_ENTRIES, where they come unsorted. */
    void (*expect)(void *context, const uint64_t *ips, size_t count);
    void *context;
};

/** Of what is held, give or take the latest few. */
struct bundles_size {
    size_t samples, bundles, bytes;
};

struct bundles;

struct bundles *bundles_new(const struct packing *packing);
void bundles_free(struct bundles *bundles);

/** The sample must be one that can be packed. */
struct bundles_size bundles_add(struct bundles *bundles, const struct bundle *more);
/** Passes the bundles on and drops them. With DETAIL_TIME they keep their order. Without it they
 *  are sorted by instruction: what naming one needs is then in the CPU's cache from the last. */
struct error *bundles_release(struct bundles *bundles, struct bundle_sink sink) MUST_CHECK;
