/* Sets what a recording of the self-test's workload shows against what is known of that. */
#pragma once

#include "analyze/self_test/loop_samples.h"
#include "analyze/sharing/sharing.h"

enum self_test_outcome {
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_NOT_MEASURED, /* the source does not promise a figure, and gave none */
};

struct self_test_row {
    const char *source, *check; /* borrowed */
    char *expected, *found;
    enum self_test_outcome outcome;
};

struct self_test {
    VEC(struct self_test_row) rows;
};

void self_test_clear(struct self_test *test);
bool self_test_has_failed(const struct self_test *test);

/** One recording of the workload. */
struct self_test_run {
    const char *name; /* of its source, or EVENT_L3_MISS */
    const struct source *source;
    bool samples_misses, has_two_cpus;
    double chase_ns, chase_loads, cycles_in_ns; /* by the workload's own clock */
    struct self_test_samples samples;
    const struct sharing *sharing;
    const struct overview *overview;
};

void self_test_judge(struct self_test *test, const struct self_test_run *run);
/** For a run that gave no recording to judge. */
void self_test_add_failure(struct self_test *test, const char *name, const char *why);
