#include "replay/bundler.h"

#include "base/job.h"
#include "replay/bundles.h"

#define LIST_BYTES ((size_t)4 << 20)
/* A set gains by being large only as far as its samples are alike. */
#define SET_BYTES ((size_t)48 << 20)
#define WELL_MERGED_SET_BYTES ((size_t)144 << 20)
/* The first set ends early, so that debug information is read while the recording still is. By
 * then few instructions have not been seen. */
#define FIRST_SET_SAMPLES 400000

struct bundler {
    struct packed_list gathered;
    bool has_waiting; /* some sample has not reached the sink */
    /* Keeps the reader's cache line from the other threads. */
    char gap[CACHE_LINE_BYTES];

    struct packing packing;
    struct bundle_sink sink;
    struct packed_list list;
    struct job merging_list;
    struct bundles *filling, *full;
    bool has_filled_a_set;
    struct job naming_set;
};

struct bundler *bundler_new(const struct packing *packing, struct bundle_sink sink)
{
    struct bundler *bundler = NEW(struct bundler);
    bundler->packing = *packing;
    bundler->sink = sink;
    bundler->filling = bundles_new(packing);
    bundler->full = bundles_new(packing);
    return bundler;
}

void bundler_free(struct bundler *bundler)
{
    if (!bundler)
        return;
    job_clear(&bundler->merging_list);
    job_clear(&bundler->naming_set);
    packed_list_clear(&bundler->gathered);
    packed_list_clear(&bundler->list);
    bundles_free(bundler->filling);
    bundles_free(bundler->full);
    free(bundler);
}

static bool keeps_order(const struct bundler *bundler)
{
    return bundler->packing.details & DETAIL_TIME;
}

static struct error *name_full_set(void *context)
{
    struct bundler *bundler = context;
    return bundles_release(bundler->full, bundler->sink);
}

static bool is_set_full(const struct bundler *bundler)
{
    struct bundles_size size = bundles_size(bundler->filling);
    bool merges_well = 2 * size.samples >= 3 * size.bundles;
    return size.bytes >= (merges_well ? WELL_MERGED_SET_BYTES : SET_BYTES) ||
           (!bundler->has_filled_a_set && size.samples >= FIRST_SET_SAMPLES);
}

static struct error *change_sets(struct bundler *bundler)
{
    bundles_sort(bundler->filling);
    TRY(bundler_pause(bundler));
    struct bundles *empty = bundler->full;
    bundler->full = bundler->filling;
    bundler->filling = empty;
    bundler->has_filled_a_set = true;
    job_start(&bundler->naming_set, name_full_set, bundler);
    return NULL;
}

static struct error *merge_list(void *context)
{
    struct bundler *bundler = context;
    bundles_add(bundler->filling, &bundler->list);
    return NULL;
}

static struct error *change_lists(struct bundler *bundler)
{
    TRY(job_wait(&bundler->merging_list));
    struct packed_list taken = bundler->list;
    packed_list_empty(&taken);
    bundler->list = bundler->gathered;
    bundler->gathered = taken;
    return NULL;
}

static struct error *name_in_order(struct bundler *bundler)
{
    TRY(packed_list_pass_on(&bundler->gathered, &bundler->packing, bundler->sink));
    packed_list_empty(&bundler->gathered);
    return NULL;
}

struct error *bundler_add(struct bundler *bundler, const struct bundle *more)
{
    struct packed_list *gathered = &bundler->gathered;
    packed_list_add(gathered, &bundler->packing, more);
    bundler->has_waiting = true;
    if (keeps_order(bundler))
        return gathered->count < TABLE_BATCH_ENTRIES ? NULL : name_in_order(bundler);
    if (gathered->bundles.size + gathered->chains.size < LIST_BYTES)
        return NULL;
    TRY(change_lists(bundler));
    if (is_set_full(bundler))
        TRY(change_sets(bundler));
    job_start(&bundler->merging_list, merge_list, bundler);
    return NULL;
}

struct error *bundler_pause(struct bundler *bundler)
{
    return job_wait(&bundler->naming_set);
}

struct error *bundler_flush(struct bundler *bundler)
{
    if (!bundler->has_waiting)
        return NULL;
    bundler->has_waiting = false;
    if (keeps_order(bundler))
        return name_in_order(bundler);
    TRY(change_lists(bundler));
    bundles_add(bundler->filling, &bundler->list);
    bundles_sort(bundler->filling);
    TRY(bundler_pause(bundler));
    return bundles_release(bundler->filling, bundler->sink);
}
