/* Runs the self-test of `memprof doctor`: records the workload by each source that works, in a
 * recorder of its own, and reads the recordings. */
#pragma once

#include "analyze/self_test/verdicts.h"
#include "record/checks.h"

/** A recording that fails is a failed row, and no error. */
struct error *self_test_run_all(const struct checks *checks, struct self_test *test) MUST_CHECK;
