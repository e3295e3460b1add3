/* Which parts of a sample's weight an Intel CPU fills in. Old kernels leave garbage in the others.
 * A CPU that the recording does not name lacks nothing. */
#pragma once

#include "sample/evsel.h"

#define INTEL_CORE_FAMILY 6

bool intel_lacks_instruction_latency(struct cpu_model model);
bool intel_lacks_retire_latency(struct cpu_model model);
