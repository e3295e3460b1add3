/* Estimates from samples how many instances of a type are in use, whether they are in arrays, and
 * how they are aligned to cache lines. */
#pragma once

#include "base/table.h"
#include "sample/sample.h"

struct instance_stats {
    uint64_t samples, samples_in_arrays;
    /* Private. */
    uint64_t starts[CACHE_LINE_BYTES]; /* samples, by where in a line their object starts */
    struct table objects;
    uint64_t counted, pairs;
};

/** Instances start `first` bytes, plus a multiple of `step`, into a cache line. */
struct phases {
    uint64_t first, step;
};

struct instance_stats instance_stats_make(void);
void instance_stats_clear(struct instance_stats *instances);

/** Counts a sample's object, whose address is one within `space`. */
void instance_stats_add_address(struct instance_stats *instances, uint64_t space, uint64_t address);
/** With no address, the step is 0. */
struct phases instance_stats_phases(const struct instance_stats *instances);
/** How many equally used objects would give these samples; UINT64_MAX if too many to tell. */
uint64_t instance_stats_size(const struct instance_stats *instances);

static inline bool instance_stats_is_in_arrays(const struct instance_stats *instances)
{
    return 2 * instances->samples_in_arrays > instances->samples;
}
