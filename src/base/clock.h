/* The clock of every recording that memprof makes. */
#pragma once

#include <stdint.h>
#include <time.h>

#define RECORDING_CLOCK CLOCK_MONOTONIC
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(RECORDING_CLOCK, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
