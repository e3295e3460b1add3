/* Estimates from samples how many instances of a type are in use, whether they are in arrays, and
 * how they are aligned to cache lines. */
#pragma once

#include "base/vec.h"
#include "sample/sample.h"

struct instance_stats {
    uint64_t samples, samples_in_arrays;
    /* Private. */
    uint64_t starts[CACHE_LINE_BYTES]; /* samples, by where in a line their object starts */
};

/** Instances start `first` bytes, plus a multiple of `step`, into a cache line. */
struct phases {
    uint64_t first, step;
};

static inline void instance_stats_add_address(struct instance_stats *instances, uint64_t address)
{
    instances->starts[address % CACHE_LINE_BYTES]++;
}

/** With no address, the step is 0. */
struct phases instance_stats_phases(const struct instance_stats *instances);

static inline bool instance_stats_is_in_arrays(const struct instance_stats *instances)
{
    return 2 * instances->samples_in_arrays > instances->samples;
}

/** The objects of an access's first samples. Zero-initialised, it is empty. */
struct sampled_objects {
    VEC(uint64_t) ids;
};

void sampled_objects_clear(struct sampled_objects *objects);
void sampled_objects_add(struct sampled_objects *objects, uint64_t id);
/** How many equally used objects would give these samples. Few samples make it too low, unless
 *  the objects are known to be neighbours, `step` bytes apart. Else that is 0. */
uint64_t sampled_objects_population(struct sampled_objects *objects, uint64_t step);
