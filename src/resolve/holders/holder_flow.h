/* Finds a holder in the code. A pointer is followed back through additions, phis, loads, stack
 * slots, callers' arguments and callees' results to the variable that it came from. One that a call
 * has just made is followed on instead, to where it is stored or returned.
 *
 * It needs no register or memory of a sample, so an answer holds wherever the calls are the same.
 */
#pragma once

#include "resolve/holders/activations.h"
#include "resolve/holders/holder_names.h"

/** For the access that the first frame's instruction makes. */
struct holder_set holder_flow_of_access(struct holder_namer *namer, struct call_chain *chain,
                                        enum access_op op);
/** For the block that the first frame's call returns. */
struct holder_set holder_flow_of_result(struct holder_namer *namer, struct call_chain *chain);
