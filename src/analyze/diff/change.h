/* Tells a real change in a cost from sampling noise. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A table has many rows, and at two standard errors one in twenty would seem to have changed. */
#define SAMPLING_ERRORS 3

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
};

/** A cost in one recording. */
struct observation {
    uint64_t samples, cost;
    double variance; /* that sampling gives the cost */
};

/** The recordings of one side: at least one. */
struct series {
    const struct observation *runs;
    size_t count;
    double sample_cost; /* what a sample of theirs usually stands for */
};

enum change_verdict {
    CHANGE_NOISE,
    CHANGE_BETTER,
    CHANGE_WORSE,
};

struct change {
    uint64_t cost[SIDE_COUNT];    /* the mean of each side's recordings */
    uint64_t samples[SIDE_COUNT]; /* in all of them */
    uint64_t margin;              /* a difference up to this is noise */
    enum change_verdict verdict;
};

struct change change_between(const struct series sides[SIDE_COUNT]);
const char *change_verdict_name(enum change_verdict verdict);

static inline uint64_t change_size(const struct change *change)
{
    uint64_t a = change->cost[BEFORE], b = change->cost[AFTER];
    return a > b ? a - b : b - a;
}
