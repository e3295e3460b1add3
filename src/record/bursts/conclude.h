/* Turns observations into estimates. A latency is an instruction's samples divided by its
 * executions in the same stretches of time. */
#pragma once

#include "record/bursts/sample_log.h"

/** Adds an estimate for each phase of each site, as far as the evidence goes. */
void conclude_estimates(const struct sample_log *log, struct estimates *out);
