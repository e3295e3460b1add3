/* A function's values in static single assignment form: what each register and private stack slot
 * holds at each instruction, as an expression over earlier values.
 *
 * At any instruction, a value that something holds stands for its latest computation, and so do
 * the operands of that value. Only a merge's operands are older. */
#pragma once

#include "flow/frame_layout.h"

#define NO_VALUE 0

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_ENTRY, /* what place number `constant` held when the function was called */
    VALUE_CONSTANT,
    VALUE_IN_IMAGE, /* `constant` plus the load bias */
    VALUE_THREAD_POINTER,
    VALUE_OPERATION, /* a OPERATION b; never a copy */
    VALUE_ZERO_EXTENDED,
    VALUE_SIGN_EXTENDED, /* both: the low `width` bytes of a */
    VALUE_LOAD,          /* `width` bytes at a, while memory was in state b */
    VALUE_CALL,          /* the result of the call at `instruction`, whose first argument was a */
    VALUE_PHI,           /* one of b values, listed in `merged` from index a */
};

struct value {
    int64_t constant;
    uint32_t a, b;
    uint32_t instruction; /* that computes it; for a merge, the first of its block */
    uint8_t kind, operation, width;
};

struct assignment {
    uint32_t place, value;
};

/** A place is a register's number, the state of memory, or a slot of the frame layout. */
struct dataflow {
    const struct flow_graph *graph;
    struct frame_layout frame;
    uint32_t memory_place, first_slot_place, place_count;
    VEC(struct value) values;
    VEC(uint32_t) merged;
    uint32_t (*addresses)[MAX_ACCESSES]; /* by instruction: the value that each access goes to */

    /* Private. */
    uint32_t *block_entries; /* by block, then by place */
    VEC(struct assignment) assignments;
    uint32_t *assignment_ends; /* by instruction */
};

/** Borrows the graph. */
void dataflow_build(struct dataflow *flow, const struct flow_graph *graph);
void dataflow_clear(struct dataflow *flow);

/** The value in each place just before or just after an instruction. The caller frees it. */
uint32_t *dataflow_state(const struct dataflow *flow, uint32_t instruction, bool is_after)
    __attribute__((returns_nonnull));

/** Turns the state before an instruction into the one after it. */
void dataflow_step(const struct dataflow *flow, uint32_t instruction, uint32_t *state);
/** The whole register that an effect copies to memory, given the state before; or NO_VALUE. */
uint32_t dataflow_stored_value(const struct effect *effect, const uint32_t *state);

/** How many of a and b are values that this one is computed from. */
unsigned value_operand_count(const struct value *value);
