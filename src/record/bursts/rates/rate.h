/* How often an instruction runs, as one measurement finds it. */
#pragma once

#include "base/clock.h"
#include "record/bursts/rates/loop_plan.h"
#include "sample/estimate.h"

/* How long a burst waits for a loop to go round. */
#define ITERATION_TIMEOUT_NS (25 * NS_PER_MS)

/** A loop, as one process has loaded it. */
struct loaded_loop {
    const struct loop_plan *plan;
    uint64_t bias;
};

struct rate {
    double per_ns;           /* executions, while the thread is in the loop */
    struct loaded_loop loop; /* with no plan, while it runs at all */
    enum latency_method method;
    bool is_cut_short; /* the hits ran out, so the rate may be too low */
};

enum rate_outcome {
    RATE_UNTRIED, /* or the thread was elsewhere, so that nothing was learned */
    RATE_MEASURED,
    RATE_FAILED,
};
