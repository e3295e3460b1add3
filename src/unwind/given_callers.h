/* Callers that a sample lists outright: those of an LBR call stack, and those of a callchain that
 * simpleperf has rewritten. They have no stack pointers, so no variable is named from them. */
#pragma once

#include "process/address_space.h"
#include "sample/call_stack.h"
#include "unwind/frame_step.h"

static inline bool sample_has_given_callers(const struct sample *sample)
{
    return sample->lbr_calls.size ||
           (sample->evsel->has_adjusted_callchains && !sample->stack.size);
}

/** Adds them to the list, which has frame 0 if that is known, until it has `limit` frames. */
enum stack_status given_callers_add(struct step_cache *steps, const struct address_space *space,
                                    const struct sample *sample, size_t limit,
                                    struct frame_list *list);
