/* Where an access's data comes from, judged by its estimate and by how the recording machine's own
 * latency climbs with the size of the data. doc/levels.md gives the rules. */
#pragma once

#include "sample/estimate.h"

#define CACHE_LEVELS 3
#define MAX_RUNGS 32

/** Both times are positive. */
struct rung {
    uint64_t bytes;
    double latency_ns; /* of a dependent load from a random line of that many bytes */
    double stream_ns;  /* for each line, when they are read in order */
};

/** It has no rungs if it was not measured. */
struct ladder {
    uint64_t cache_bytes[CACHE_LEVELS]; /* from L1 outward, as the kernel says; 0 if it does not */
    struct rung rungs[MAX_RUNGS];       /* by rising size */
    unsigned rung_count;
};

/** No RAM answers a dependent load sooner, and hardly a cache takes as long. */
#define QUICKEST_RAM_NS 55

enum estimated_level level_estimate(const struct estimate *estimate, const struct ladder *ladder);
