/* The running functions that a search for a holder passes through: those of a call stack, and those
 * that they have called and that have returned. */
#pragma once

#include "base/table.h"
#include "resolve/code.h"
#include "resolve/types/type_seeds.h"

#define MAX_CHAIN_FRAMES 32

/** The code of a stack's real frames, innermost first. All but the first stand in a call. */
struct call_chain {
    const struct code_names *codes[MAX_CHAIN_FRAMES];
    size_t count;
    struct typed_functions *functions;
    struct code_resolver *resolver;
    struct table *uses; /* as value_uses_cache_make() gives it */
    size_t used; /* set by a search: how many it asked for, which may be one more than there are */
};

/** Where a frame stands. */
struct frame_point {
    const struct typed_function *function;
    const struct code_names *code;
    uint32_t instruction;
};

struct activation {
    struct frame_point point;
    uint32_t call; /* that the search has come out of, or gone into */
    size_t index;  /* in the chain: its own, or that of the frame that it is under */
    uint64_t id;   /* the same wherever a search reaches it by the same calls */
    const struct activation *caller; /* NULL for one in the chain */
    unsigned depth;                  /* of calls under the chain's frame */
    bool has_returned;
};

/* These are false if the code is not at hand. */
bool activate(struct call_chain *chain, size_t index, struct activation *out);
bool activate_caller(struct call_chain *chain, const struct activation *in, struct activation *out);
/** The function that `caller->call` goes to, unless it is long. Borrows the caller. */
bool activate_callee(struct call_chain *chain, const struct activation *caller,
                     struct activation *out);
/** Whether the call may lead straight to the function, with no tail call between them. */
bool calls_directly(struct call_chain *chain, const struct activation *caller,
                    const struct activation *callee);

static inline const struct dataflow *flow_of(const struct activation *in)
{
    return in->point.function->flow;
}

static inline const struct instruction *instruction_of(const struct activation *in, uint32_t index)
{
    return &flow_of(in)->graph->instructions.items[index];
}
