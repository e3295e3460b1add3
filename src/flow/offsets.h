/* How a function's values lie relative to each other: the constants and scaled indexes that stand
 * between an address and the pointer that it was computed from. */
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

/** A value that another is some distance beyond. */
struct origin {
    uint32_t value;
    struct distance distance;
};

/** Takes one addition off a value. Gives the operands that may be the pointer: none if the value
 *  is no sum, two if the code does not show which. Each distance is added to `from.distance`. */
unsigned origins_of_sum(const struct dataflow *flow, struct origin from, struct origin out[2]);

/** The values that reach a merge through other merges and additions. */
struct web {
    struct web_value {
        uint32_t value;
        uint32_t used_at; /* an instruction */
        int64_t offset;   /* the merge is this far beyond it, on the first pass of any loop */
        bool is_source;   /* the web ends here */
    } values[MAX_WEB_VALUES];
    unsigned count;
    struct distance steps; /* what loops and indexes add besides */
};

/** False if the web is too large. Its first value is the merge. */
bool web_trace(struct web *web, const struct dataflow *flow, uint32_t merge);
