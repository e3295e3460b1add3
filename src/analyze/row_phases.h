/* A row's samples by the bucket of their estimated latency. They give the row's behaviour, and show
 * when it has several. */
#pragma once

#include "analyze/behaviour.h"
#include "analyze/totals.h"
#include "base/arena.h"

#define MOST_PHASES_SHOWN 3

/** An entry of a list, which is NULL while no sample has an estimate. */
struct row_phase {
    struct cell bucket; /* null for the samples with no latency */
    struct totals totals;
    struct behaviour behaviour;
    struct row_phase *next;
};

/** Adds one sample. New entries are from the arena. */
void row_phases_add(struct row_phase **list, struct arena *arena, const struct estimate *estimate,
                    const struct totals *sample);
/** As behaviour_main(), over all of them. */
struct estimate row_phases_main(const struct row_phase *list, uint64_t access_cost);

struct mixture {
    const struct row_phase *phases[MOST_PHASES_SHOWN]; /* the costliest first */
    size_t count;
};

/** Empty, unless the latencies are so far apart that their mean describes none of them. */
struct mixture row_phases_mixture(const struct row_phase *list);
