/* A loop's induction variables, whose values at two moments tell how often it went round between
 * them; and how an address depends on the loop's earlier iterations. */
#pragma once

#include "flow/loops.h"

enum induction_kind {
    INDUCTION_COUNTER, /* each iteration adds the same amount */
    INDUCTION_CHAIN,   /* each loads the next value, from an address that this one gives */
};

struct induction {
    enum induction_kind kind;
    uint32_t phi; /* its value in an iteration */
    uint32_t initial,
        next;     /* from outside and from the last one; NO_VALUE where there are several */
    int64_t step; /* of a counter; 0 if it is no constant */
    /* Of a chain: the load's address is phi * scale plus an invariant, and next is the loaded value
     * plus offset. */
    uint32_t load;
    int64_t scale, offset;
};

struct inductions {
    VEC(struct induction) all;
};

/** A load from an invariant address is taken to be invariant, which a store may belie. */
struct inductions inductions_find(const struct dataflow *flow, const struct loops *loops,
                                  uint32_t header);
void inductions_clear(struct inductions *inductions);

/** Whether the access's address depends on a value that its innermost loop carries from one
 *  iteration to the next through a load, whose address depends on that value too. */
bool address_is_chased(const struct dataflow *flow, const struct loops *loops, uint32_t instruction,
                       unsigned access);
/** For an access that moves by `stride`: the longest step between the bytes that it and the others
 *  of its block reach from the same registers, as the copies in an unrolled loop do. */
uint64_t address_longest_step(const struct dataflow *flow, uint32_t instruction, unsigned access,
                              uint64_t stride);
