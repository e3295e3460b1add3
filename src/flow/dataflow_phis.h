/* The second half of dataflow_build(): finding out which merges are real. */
#pragma once

#include "flow/dataflow.h"

/** On entry each merge has its place in `constant` and its block in `b`. Replaces those that have
 *  only one value to merge, and lists the operands of the rest. `exits` is by block, then place. */
void dataflow_simplify_phis(struct dataflow *flow, const uint32_t *exits);
