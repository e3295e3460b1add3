/* Chooses the instructions to sample: every so many, or one in each period of time. Between timing
 * packets an instruction is taken to last one tick. Periods of time are perf's: rounded down to a
 * power of two of ticks, and aligned to that. */
#pragma once

#include "auxtrace/pt/path.h"

struct period {
    uint64_t length;
    bool is_time;
    uint64_t end;          /* of this period, in instructions or in ticks */
    uint64_t instructions; /* all so far */
    uint64_t ticks;        /* of the latest timing packet */
    uint64_t since_ticks;  /* instructions */
    uint32_t clock_updates;
    bool is_paused; /* tracing has been off, which makes no sample due */
};

struct period period_of_instructions(uint64_t count);
struct period period_of_ticks(uint64_t ticks);

/** Starts on a step. */
static inline void period_enter(struct period *period, const struct path_step *step)
{
    if (step->clock.updates == period->clock_updates)
        return;
    period->clock_updates = step->clock.updates;
    period->ticks = step->clock.ticks;
    period->since_ticks = 0;
}

/** How many instructions can pass with no sample. */
uint32_t period_unsampled(const struct period *period);
/** Passes up to `*count` instructions. True if it has stopped after one that is to be sampled;
 *  `*count` is then how many it passed. */
bool period_pass(struct period *period, uint32_t *count);
