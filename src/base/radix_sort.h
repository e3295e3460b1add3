/* A stable sort for the long arrays where qsort is too slow: records by time, rows by cost. */
#pragma once

#include "base/vec.h"

struct key_value {
    uint64_t key, value;
};

/** Equal keys keep their order. Items at the start that are in their places cost little. `count`
 * must be below 2^32. */
void radix_sort(struct key_value *items, size_t count);
