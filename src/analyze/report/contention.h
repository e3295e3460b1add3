/* A quick guess, in constant memory, at which samples are on a cache line that threads contend for.
 * It only decides whether a report suggests `memprof sharing`, which then does the real work. */
#pragma once

#include "sample/sample.h"

/* Contended lines are few and hot, so they outlast the others in a small table. */
#define RECENT_LINES 1021

/** Zero has seen nothing. */
struct contention {
    uint32_t first_tid, threads; /* counted up to two */
    struct recent_line {
        uint64_t line, time_ns;
        uint32_t pid, tid, cpu;
        bool writes;
    } recent[RECENT_LINES];
};

/** Takes one recording's samples in time order. True if the hardware reported HitM, or if another
 *  thread has just used the sample's line and one of the two wrote to it. */
bool contention_watch(struct contention *contention, const struct sample *sample);
