/* A generator with a fixed start, so that every run makes the same recording. */
#pragma once

#include <stdint.h>
#include <xxhash.h>

struct random {
    uint64_t counter;
};

/** From 0 up to, but not including, 1. */
static inline double random_fraction(struct random *random)
{
    random->counter++;
    return (double)(XXH3_64bits(&random->counter, sizeof random->counter) >> 11) / 0x1p53;
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
    return (uint64_t)(random_fraction(random) * (double)limit);
}

/** The first 1% of the numbers come up 22% of the time, and the first 12% half the time. */
static inline uint64_t random_skewed(struct random *random, uint64_t limit)
{
    double fraction = random_fraction(random);
    return (uint64_t)(fraction * fraction * fraction * (double)limit);
}
