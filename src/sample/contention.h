/* A quick guess, in constant memory, at which samples are on a line that threads fight over. */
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

/** Takes the samples of one recording, in time order. */
bool contention_includes(struct contention *contention, const struct sample *sample);
