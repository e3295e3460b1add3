/* How far a value moves from one iteration of a loop to the next, judged from the code alone. */
#pragma once

#include "flow/loops.h"

/** One loop of a function. */
struct loop {
    const struct dataflow *flow;
    const struct loops *loops;
    uint32_t header; /* NOT_FOUND stands for the code outside all loops */
};

/** The innermost loop around an instruction. */
struct loop loop_around(const struct dataflow *flow, const struct loops *loops,
                        uint32_t instruction);
struct loop loop_parent(struct loop loop);
/** Inner loops count as part of it. */
bool loop_has_instruction(struct loop loop, uint32_t instruction);
/** Whether the value is computed anew in each iteration. */
bool loop_has_value(struct loop loop, uint32_t value);
/** For a phi of the loop's header: the one value that enters the loop, or with `is_latch` the one
 *  that comes round. NO_VALUE if there are several. */
uint32_t loop_phi_operand(struct loop loop, uint32_t phi, bool is_latch);
/** Whether the instruction is a branch of the loop's own that may leave it. */
bool loop_exits_at(struct loop loop, uint32_t instruction);

/** From the most regular to the least. */
enum step_kind {
    STEP_CONSTANT,
    STEP_VARIABLE, /* the same each time, but known only at run time, as the length of a row is */
    STEP_INDIRECT, /* to what the next entry of a table says */
    STEP_IRREGULAR,
};

struct step {
    enum step_kind kind;
    int64_t bytes;   /* of a constant step */
    uint32_t factor; /* the value that a variable step is a multiple of, or NO_VALUE */
};

static inline bool step_is_zero(struct step step)
{
    return step.kind == STEP_CONSTANT && !step.bytes;
}

/** A value of an inner loop is compared with that of the same inner iteration. Memory is taken to
 *  stay as it is, unless the loop plainly stores to the place that it loads. */
struct step step_of(struct loop loop, uint32_t value);

bool values_differ_by_constant(const struct dataflow *flow, uint32_t a, uint32_t b, int64_t *bytes);

/** About how often the loop goes round at most, or UINT64_MAX if the code does not fix that. */
uint64_t loop_trip_count(struct loop loop);
/** Whether the loop's limit is the lesser or greater of two values, chosen anew in each iteration
 *  of `outer`. */
bool loop_is_clipped_in(struct loop loop, struct loop outer);
/** The constant step of a counter that ends the loop, without its sign; 0 if there is none. */
uint64_t loop_counter_step(struct loop loop);
