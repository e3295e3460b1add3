/* The calls that a single-stepped program is really in, from watching them being made. */
#pragma once

#include "tracee.h"

struct true_call {
    uint64_t return_address;
    uint64_t cfa; /* the stack pointer before the call */
    bool is_signal;
};

/** Outermost first. Calls made before the watching began are not in it. */
struct true_stack {
    VEC(struct true_call) calls;
};

void true_stack_clear(struct true_stack *stack);
/** Steps the program. Returns whether that may have changed its mappings. */
bool true_stack_step(struct true_stack *stack, struct tracee *tracee);
/** Whether every return address and CFA that both know is the same. */
bool true_stack_agrees(const struct true_stack *stack, const struct call_stack *unwound);
