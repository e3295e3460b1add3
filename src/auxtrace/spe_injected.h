/* `perf inject --itrace` puts one SPE record in several events, such as l1d-miss, tlb-access and
 * memory, and gives none of them SPE's period. This leaves one sample of each load and store, in
 * one event, with that period. */
#pragma once

#include "perfdata/recording.h"
#include "sample/record.h"

/** Zero-initialised, it has seen no record. */
struct spe_injected {
    size_t known_evsels;
    const struct evsel *kept; /* NULL if the recording has no such samples */
    bool is_kept_whole;       /* the others have no access that it lacks */
    uint64_t period;
    struct sample last; /* its spans are not valid */
};

/** Takes each record in order. It makes RECORD_IGNORED of a sample that repeats another. */
void spe_injected_mend(struct spe_injected *injected, struct recording *recording,
                       struct record *record);
