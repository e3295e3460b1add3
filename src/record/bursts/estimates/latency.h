/* A latency is an instruction's samples divided by its executions. Each observation's rate, times
 * the samples that fall in its loop, gives the executions in the stretch of time around it. */
#pragma once

#include "record/bursts/estimates/phases.h"
#include "record/bursts/sample_log.h"

/** A block, with what is worked out once for all its sites. */
struct block_evidence {
    const struct sample_log *log;
    const struct hot_block *block;
    bool is_by_windows; /* most of its rates are for all of a thread's time */
    /* Private. */
    struct table threads, loops;
};

struct block_evidence block_evidence_make(const struct sample_log *log,
                                          const struct hot_block *block);
void block_evidence_clear(struct block_evidence *evidence);

/** One phase of one site. */
struct phase_evidence {
    struct block_evidence *block;
    const struct site *site;
    struct phase phase;
    VEC(const struct observation *) observations; /* in time order */
};

void phase_evidence_clear(struct phase_evidence *evidence);
/** The time that one of its observations stands for. */
struct interval phase_evidence_time_around(const struct phase_evidence *evidence, size_t index);

/** Sets the latency and its method, if the evidence is enough. It must have an observation. */
void latency_estimate(struct phase_evidence *evidence, struct estimate *estimate);
