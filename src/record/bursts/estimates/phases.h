/* Divides an instruction's observations where its behaviour changes: at a moment, from one thread
 * to another, or from one range of addresses to another. This is binary segmentation, on each axis.
 */
#pragma once

#include "sample/estimate.h"

enum response {
    RESPONSE_SPEED,   /* a logarithm */
    RESPONSE_PATTERN, /* a number for each pattern and stride */
    RESPONSE_FAILURE, /* whether the speed could not be measured */
    RESPONSE_COUNT,
};

/** Responses that differ by less than this are the same behaviour. */
#define LEAST_CHANGE 0.4

struct phase_point {
    uint64_t place[AXIS_COUNT];       /* an address of 0 is not known */
    double responses[RESPONSE_COUNT]; /* NAN where there is none */
};

struct phase {
    struct interval scope[AXIS_COUNT];
};

struct phases {
    VEC(struct phase) all;
};

/** Each phase has at least `fewest` points, unless there is just one. What lies between the last
 * point of one phase and the first of the next belongs to neither. The points must be in `whole`,
 * and are reordered. */
struct phases phases_find(struct phase whole, struct phase_point *points, size_t count,
                          size_t fewest);
void phases_clear(struct phases *phases);
bool phase_has(const struct phase *phase, const uint64_t place[AXIS_COUNT]);
