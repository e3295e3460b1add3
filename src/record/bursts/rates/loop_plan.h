/* Where breakpoints can count a loop's iterations, and how each reads its induction variable.
 * It is all worked out from the code, so addresses are link-time addresses. */
#pragma once

#include "flow/code_cache.h"
#include "flow/induction.h"
#include "record/bursts/burst.h"
#include "recover/solve.h"

/* With the entry and a point in an outer loop, that takes every debug register. */
#define MAX_LOOP_EXITS (MAX_BREAKPOINTS - 2)

/** How a hit at one instruction gives a value. */
struct reading {
    uint64_t address; /* 0 if there is no such instruction */
    struct slice slice;
    struct operand operand; /* gives the value if the slice is empty */
    enum hit_contents contents;
    bool is_in_red_zone; /* no hit holds the value, so it must be read from memory */
};

/** The induction variable as an edge out of the loop leaves it. */
struct loop_exit {
    struct reading reading;
    uint32_t from; /* the block */
    bool is_next;  /* the value is that for another iteration, not the last one's */
    bool is_bound; /* it is what the variable was compared with, and may be a step off */
};

struct loop_plan {
    struct function_code *function;
    const struct loops *loops;
    uint32_t header;
    uint32_t latch_dominator; /* the last block of the loop's own that every iteration runs */
    uint64_t iteration;       /* an instruction of that block */
    struct range code;        /* from its first instruction to the end of its last */
    bool has_calls;

    /* The one edge into the loop, if it has just one. */
    const struct instruction *entry; /* the last before the edge; or NULL */
    bool is_entry_taken;

    /* The induction variable, if current.address is not 0. */
    struct induction induction;
    struct reading current;  /* of a chain: its load, which is read for its address */
    bool is_read_further_in; /* in an inner loop, and so at any time in the iteration */
    const struct memory_operand *link;
    /* Its values on the way in and out. exit_count is 0 unless all can be read. */
    struct reading initial;
    struct loop_exit exits[MAX_LOOP_EXITS];
    unsigned exit_count;
};

/** The loops of functions, and their plans, made when first asked for. */
struct loop_plans;

struct loop_plans *loop_plans_new(void);
void loop_plans_free(struct loop_plans *plans);

struct function_loops {
    struct loops loops;
    struct dataflow flow; /* unlike the code cache's, it knows what each callee preserves */
};

/* What these give lasts as long as the plans, and does not change. */
const struct function_loops *loop_plans_function(struct loop_plans *plans,
                                                 struct function_code *function);
/** NULL if no instruction is known to run once in each iteration. */
const struct loop_plan *loop_plans_find(struct loop_plans *plans, struct function_code *function,
                                        uint32_t header);

bool loop_plan_contains(const struct loop_plan *plan, uint64_t address);
/** Whether the instruction runs just once in each iteration. */
bool loop_plan_always_runs(const struct loop_plan *plan, uint64_t address);

/** Whether such an instruction also runs in the iteration that takes the exit. */
bool loop_plan_runs_before(const struct loop_plan *plan, uint64_t address,
                           const struct loop_exit *exit);

/** A value of which the low `bits` are known. */
struct read_value {
    uint64_t value;
    unsigned bits; /* 0 if too few are known to count with */
};

struct read_value reading_evaluate(const struct reading *reading, const struct registers *registers,
                                   struct stack_dump stack, uint64_t bias);
