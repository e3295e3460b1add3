/* A function in static single assignment (SSA) form: the value that each location holds at each
 * instruction, as an expression over earlier values. A location is a register, a stack slot that
 * does not escape, or the state of all other memory.
 *
 * A value in a loop denotes its most recent dynamic instance, and so do its operands. Only the
 * operands of a phi may be from an earlier iteration. */
#pragma once

#include "flow/frame_layout.h"

#define NO_VALUE 0

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_ENTRY, /* what location number `constant` held when the function was called */
    VALUE_CONSTANT,
    VALUE_IN_IMAGE, /* `constant` plus the load bias */
    VALUE_THREAD_POINTER,
    VALUE_OPERATION, /* a OPERATION b; never a copy */
    VALUE_ZERO_EXTENDED,
    VALUE_SIGN_EXTENDED, /* both: the low `width` bytes of a */
    VALUE_LOAD,          /* `width` bytes at a, while memory was in state b */
    VALUE_CALL,          /* the result of the call at `instruction`, whose first argument was a */
    VALUE_PHI,           /* one of b values, listed in `phi_operands` from index a */
};

struct value {
    int64_t constant;
    uint32_t a, b;
    uint32_t instruction; /* that computes it; for a phi, the first of its block */
    uint8_t kind, operation, width;
};

struct assignment {
    uint32_t location, value;
};

/** Locations are numbered: the registers, then memory, then the slots of the frame layout. */
struct dataflow {
    const struct flow_graph *graph;
    struct frame_layout frame;
    uint32_t memory_location, first_slot_location, location_count;
    VEC(struct value) values;
    VEC(uint32_t) phi_operands;
    uint32_t (*addresses)[MAX_ACCESSES]; /* by instruction: the value that each access goes to */

    /* Private. */
    uint32_t *block_entries; /* by block, then by location */
    VEC(struct assignment) assignments;
    uint32_t *assignment_ends; /* by instruction */
};

/** Borrows the graph. `call_clobbers` is from call_clobbers_find(); if it is NULL, calls change all
 *  that the ABI allows. */
void dataflow_build(struct dataflow *flow, const struct flow_graph *graph,
                    const uint64_t *call_clobbers);
void dataflow_clear(struct dataflow *flow);

/** The value in each location just before or just after an instruction. The caller frees it. */
uint32_t *dataflow_state(const struct dataflow *flow, uint32_t instruction, bool is_after)
    __attribute__((returns_nonnull));

/** Turns the state before an instruction into the one after it. */
void dataflow_step(const struct dataflow *flow, uint32_t instruction, uint32_t *state);
/** The whole register that an effect copies to memory, given the state before; or NO_VALUE. */
uint32_t dataflow_stored_value(const struct effect *effect, const uint32_t *state);

/** How many of a and b are values that this one is computed from. */
unsigned value_operand_count(const struct value *value);
