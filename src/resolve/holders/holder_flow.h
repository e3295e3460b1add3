/* Finds a holder in the code. A pointer is followed back through additions, phis, loads, stack
 * slots, callers' arguments and callees' results to the variable that it came from. One that a call
 * has just made is followed on instead, to where it is stored or returned.
 *
 * It needs no register or memory of a sample, so an answer holds wherever the calls are the same.
 */
#pragma once

#include "resolve/holders/holder_names.h"
#include "resolve/holders/holder_variables.h"

#define MAX_CHAIN_FRAMES 32

/** The code of a stack's real frames, innermost first. All but the first stand in a call. */
struct call_chain {
    const struct code_names *codes[MAX_CHAIN_FRAMES];
    size_t count;
    size_t used; /* set by a search: how many it asked for, which may be one more than there are */
};

struct holder_finder {
    struct typed_functions *functions;
    struct code_resolver *code;
    struct holder_namer namer;
    struct variable_chooser chooser;
};

/** For the access that the first frame's instruction makes. */
struct holder_set holder_flow_of_access(struct holder_finder *finder, struct call_chain *chain,
                                        enum access_op op);
/** For the block that the first frame's call returns. */
struct holder_set holder_flow_of_result(struct holder_finder *finder, struct call_chain *chain);
