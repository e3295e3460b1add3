/* Tells an access's pattern from the addresses of some executions in a row. */
#pragma once

#include "flow/induction.h"
#include "record/bursts/burst.h"
#include "sample/estimate.h"

#define PATTERN_HITS 12

/** An instruction with one access, as a process has loaded it. */
struct loaded_access {
    const struct dataflow *flow;
    const struct loops *loops;
    uint32_t instruction;
    uint64_t bias;
};

struct seen_pattern {
    enum access_pattern pattern;
    int64_t stride;
    uint64_t addresses[PATTERN_HITS]; /* the first that were seen, then zeros */
};

/** From the steps alone, so never PATTERN_CHASE. */
struct seen_pattern pattern_of_addresses(const uint64_t *addresses, size_t count);
/** From the code, and the access's hits in the target's last burst. */
struct seen_pattern pattern_of_hits(struct burst_target *target,
                                    const struct loaded_access *access);
