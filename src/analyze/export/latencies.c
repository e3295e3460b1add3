#include "analyze/export/latencies.h"

/* No two buckets overlap, so none has to be worked out for a latency that has its bin. */
static struct latency_bin *bin_for(struct latency_histogram *histogram, const char *level,
                                   double latency, bool is_estimated)
{
    VEC_FOR(bin, &histogram->bins) {
        if (bin->level == level && bin->is_estimated == is_estimated &&
            (latency > 0 ? bin->bucket.from_ns <= latency && latency < bin->bucket.below_ns
                         : bin->highest == 0))
            return bin;
    }
    vec_push(&histogram->bins, (struct latency_bin){level,
                                                    latency > 0 ? latency_bucket_of(latency)
                                                                : (struct latency_bucket){0},
                                                    .is_estimated = is_estimated});
    return vec_last(&histogram->bins);
}

void latency_histogram_add(struct latency_histogram *histogram, struct resolved_sample *resolved)
{
    struct estimate estimate = sample_estimate(resolved->sample);
    uint32_t cycles = sample_latency(resolved->sample);
    double latency = cycles ? cycles : estimate.latency_ns;
    const char *level = resolved_data_source(resolved, PART_LEVEL);
    if (!level)
        level = estimated_level_name(estimate.level);
    if (!level && latency <= 0)
        return;
    struct latency_bin *bin = bin_for(histogram, level, latency, !cycles && latency > 0);
    bin->highest = MAX(bin->highest, latency);
    amount_add_sample(&bin->amount, resolved);
}

void slow_samples_offer(struct slow_samples *slowest, uint32_t object,
                        struct resolved_sample *resolved)
{
    uint32_t cycles = sample_latency(resolved->sample);
    size_t at = slowest->count;
    while (at && slowest->all[at - 1].cycles < cycles)
        at--;
    if (!cycles || at == MOST_SLOW_SAMPLES)
        return;
    slowest->count = MIN(slowest->count + 1, MOST_SLOW_SAMPLES);
    vec_shift(slowest->all, at, at + 1, slowest->count - 1 - at, sizeof *slowest->all);
    const struct access *access = &resolved->sample->access;
    slowest->all[at] =
        (struct slow_sample){cycles,
                             object,
                             resolved_data_source(resolved, PART_LEVEL),
                             resolved_symbol_label(resolved),
                             resolved_cited_line(resolved),
                             cell_number_if(access->method != ADDRESS_UNKNOWN, access->address),
                             resolved->time_ns};
}
