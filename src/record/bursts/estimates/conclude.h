/* Turns observations into estimates: finds each site's phases, and sums up those of each. */
#pragma once

#include "record/bursts/sample_log.h"

/** Adds an estimate for each phase of each site, as far as the evidence goes. */
void conclude_estimates(const struct sample_log *log, struct estimates *out);
