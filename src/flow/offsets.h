/* Takes a value apart into a base pointer and an offset from it. The offset is a constant plus
 * unknown multiples of some strides, which come from scaled indexes and from the steps of loops. */
#pragma once

#include "flow/dataflow.h"

#define MAX_SCALES 6
#define MAX_WEB_VALUES 64

/** A constant, plus an unknown multiple of each scale. */
struct distance {
    int64_t offset;
    uint64_t scales[MAX_SCALES];
    unsigned scale_count;
};

void distance_add(struct distance *distance, const struct distance *other);

/** The value as a number of bytes. */
struct distance distance_of_integer(const struct dataflow *flow, uint32_t value);

/** Stands for value + distance. */
struct base_offset {
    uint32_t value;
    struct distance distance;
};

/** Takes one addition off a value. Gives the operands that may be the pointer: none if the value
 *  is no sum, two if the code does not show which. Each distance is added to `from.distance`. */
unsigned bases_of_sum(const struct dataflow *flow, struct base_offset from,
                      struct base_offset out[2]);

/** The values that reach a phi through other phis and additions. */
struct phi_web {
    struct web_value {
        uint32_t value;
        uint32_t used_at; /* an instruction */
        int64_t offset;   /* the phi is this far beyond it, on the first pass of any loop */
        bool is_source;   /* the web ends here */
    } values[MAX_WEB_VALUES];
    unsigned count;
    struct distance steps; /* what loops and indexes add besides */
};

/** False if the web is too large. Its first value is the phi. */
bool phi_web_trace(struct phi_web *web, const struct dataflow *flow, uint32_t phi);
