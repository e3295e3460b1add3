/* The clock of every recording that memprof makes. */
#pragma once

#include "base/memory.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define RECORDING_CLOCK CLOCK_MONOTONIC
#define PS_PER_NS 1000.0
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t timespec_ns(struct timespec time)
{
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline uint64_t clock_now_ns(void)
{
    return clock_read_ns(RECORDING_CLOCK);
}

/** The CPU time that the calling thread has used. */
static inline uint64_t clock_thread_cpu_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/** A condition variable for clock_cond_wait(). */
static inline void clock_cond_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, RECORDING_CLOCK);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline void clock_cond_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                   uint64_t longest_ns)
{
    uint64_t end = clock_now_ns() + longest_ns;
    struct timespec until = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
    pthread_cond_timedwait(condition, lock, &until);
}

/** -1, 0 or 1. */
static inline int timespec_compare(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? COMPARE(a.tv_sec, b.tv_sec) : COMPARE(a.tv_nsec, b.tv_nsec);
}
