/* What samples say about the objects of one type: how many are in use, and how they lie. */
#pragma once

#include "base/table.h"

struct population {
    uint64_t samples, samples_in_arrays;
    /* Every object that was seen starts `phase` bytes, plus a multiple of `step`, into a cache
     * line. With no address, `step` is 0. */
    unsigned phase, step;
    /* Private. */
    struct table objects;
    uint64_t counted, pairs;
};

struct population population_make(void);
void population_clear(struct population *population);

/** Counts a sample's object, whose address is one within `space`. */
void population_add_address(struct population *population, uint64_t space, uint64_t address);
/** How many equally used objects would give these samples; UINT64_MAX if too many to tell. */
uint64_t population_size(const struct population *population);

static inline bool population_is_in_arrays(const struct population *population)
{
    return 2 * population->samples_in_arrays > population->samples;
}
