#include "pipeline/bundler.h"

#include "base/job.h"

/* Sets gain by being large only where samples are added up. */
#define ORDERED_SET_BYTES ((size_t)4 << 20)
#define MERGED_SET_BYTES ((size_t)48 << 20)
#define WELL_MERGED_SET_BYTES ((size_t)144 << 20)
/* The first set ends early, so that debug information is read while the recording still is. By
 * then few instructions have not been seen. */
#define FIRST_SET_SAMPLES 400000

struct bundler {
    struct bundle_sink sink;
    bool keeps_order;
    struct bundles *filling, *full;
    uint64_t samples;
    struct job naming; /* of the full set */
};

struct bundler *bundler_new(const struct packing *packing, struct bundle_sink sink)
{
    struct bundler *bundler = NEW(struct bundler);
    *bundler = (struct bundler){sink, packing->details & DETAIL_TIME, bundles_new(packing),
                                bundles_new(packing), .samples = 0};
    return bundler;
}

void bundler_free(struct bundler *bundler)
{
    if (!bundler)
        return;
    job_clear(&bundler->naming);
    bundles_free(bundler->filling);
    bundles_free(bundler->full);
    free(bundler);
}

static struct error *release_full_set(void *context)
{
    struct bundler *bundler = context;
    return bundles_release(bundler->full, bundler->sink);
}

static bool is_full(const struct bundler *bundler, struct bundles_size size)
{
    if (bundler->keeps_order)
        return size.bytes >= ORDERED_SET_BYTES;
    bool merges_well = 2 * size.samples >= 3 * size.bundles;
    return size.bytes >= (merges_well ? WELL_MERGED_SET_BYTES : MERGED_SET_BYTES) ||
           bundler->samples == FIRST_SET_SAMPLES;
}

struct error *bundler_add(struct bundler *bundler, const struct bundle *more)
{
    bundler->samples++;
    if (!is_full(bundler, bundles_add(bundler->filling, more)))
        return NULL;
    TRY(job_wait(&bundler->naming));
    struct bundles *empty = bundler->full;
    bundler->full = bundler->filling;
    bundler->filling = empty;
    job_start(&bundler->naming, release_full_set, bundler);
    return NULL;
}

struct error *bundler_pause(struct bundler *bundler)
{
    return bundler->keeps_order ? bundler_flush(bundler) : job_wait(&bundler->naming);
}

struct error *bundler_flush(struct bundler *bundler)
{
    TRY(job_wait(&bundler->naming));
    return bundles_release(bundler->filling, bundler->sink);
}
