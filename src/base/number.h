/* Integer helpers that C's library lacks. */
#pragma once

#include <stdint.h>

/** The greatest one; with 0, the other number. */
static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static inline uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/** Wraps round as addresses do, where the plain sum would be undefined. */
static inline int64_t wrapping_sum(int64_t a, uint64_t b)
{
    return (int64_t)((uint64_t)a + b);
}
