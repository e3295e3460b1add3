/* Which registers a function's calls really change. A compiler that has seen the callee may keep
 * values across a call in registers that the ABI does not preserve, as gcc's -fipa-ra does. */
#pragma once

#include "flow/flow_graph.h"

/** By instruction: for a call, the call-clobbered registers that its callee may write. The caller
 *  frees it. */
uint64_t *call_clobbers_find(const struct flow_graph *graph, struct binary *binary)
    __attribute__((returns_nonnull));
/** Likewise for one call. */
uint64_t call_clobbers_of(struct binary *binary, const struct instruction *call);
/** All that the calling convention lets a call change. `arch` is that of the calling function. */
uint64_t call_clobbers_allowed(const struct arch *arch, struct binary *binary,
                               const struct instruction *call);
