/* What samples say about the objects of one type: how many are in use, and how they lie. */
#pragma once

#include "base/table.h"
#include "sample/sample.h"

struct population {
    uint64_t samples, samples_in_arrays;
    /* Private. */
    uint64_t starts[CACHE_LINE_BYTES]; /* samples, by where in a line their object starts */
    struct table objects;
    uint64_t counted, pairs;
};

/** Objects start `first` bytes, plus a multiple of `step`, into a cache line. */
struct phases {
    uint64_t first, step;
};

struct population population_make(void);
void population_clear(struct population *population);

/** Counts a sample's object, whose address is one within `space`. */
void population_add_address(struct population *population, uint64_t space, uint64_t address);
/** With no address, the step is 0. */
struct phases population_phases(const struct population *population);
/** How many equally used objects would give these samples; UINT64_MAX if too many to tell. */
uint64_t population_size(const struct population *population);

static inline bool population_is_in_arrays(const struct population *population)
{
    return 2 * population->samples_in_arrays > population->samples;
}
