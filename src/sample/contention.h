/* A quick guess, in constant memory, at which samples are on a line that threads fight over. */
#pragma once

#include "sample/sample.h"

/* Contended lines are few and hot, so they outlast the others in a small table. */
#define RECENT_LINES 1021

/** Whether another thread has just been on a sample's line. */
enum encounter {
    ENCOUNTER_NONE,
    ENCOUNTER_READER, /* or a thread that is not known to have written */
    ENCOUNTER_WRITER,
};

/** Zero has seen nothing. */
struct contention {
    uint32_t first_tid, threads; /* counted up to two */
    struct recent_line {
        uint64_t line, time_ns;
        uint32_t pid, tid, cpu;
        bool writes;
    } recent[RECENT_LINES];
};

/** What the hardware has said of this sample alone. */
enum encounter encounter_by_hardware(const struct sample *sample);
/** That, or what the samples before it show. Takes those of one recording, in time order. */
enum encounter contention_watch(struct contention *contention, const struct sample *sample);

static inline bool encounter_is_contention(enum encounter encounter, enum access_op own)
{
    return encounter == ENCOUNTER_WRITER || (encounter == ENCOUNTER_READER && own & OP_STORE);
}
