/* Sorts the samples of the self-test's workload by loop, and counts those that have the names which
 * the loop's source code gives. */
#pragma once

#include "resolve/resolved_sample.h"

enum loop {
    LOOP_TOUCH,
    LOOP_FAR,
    LOOP_NEAR,
    LOOP_STORES,
    LOOP_LOCAL,
    LOOP_COUNT,
};

/** How many samples were asked, and how many had the right answer or a wrong one. */
struct answers {
    uint64_t asked, right, wrong;
};

struct loop_samples {
    uint64_t samples;
    struct answers names, callers, page_sizes, past_l2;
    const char *wrong_name; /* the first; interned */
    uint64_t cost;          /* of all samples whose event's cost is a total of time */
    enum cost_unit cost_unit;
    double latency_sum; /* in the source's unit */
    uint64_t latency_count;
    bool has_mixed_registers;
};

struct self_test_samples {
    struct loop_samples loops[LOOP_COUNT];
};

/** As in "store, global slots, struct slot, stamp". */
const char *loop_expected_name(enum loop loop);
const char *loop_function(enum loop loop);
struct sample_sink self_test_samples_sink(struct self_test_samples *samples);
