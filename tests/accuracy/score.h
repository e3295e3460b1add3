/* Compares recovered samples with the truth, and counts the outcomes. */
#pragma once

#include "base/table.h"
#include "oracle.h"
#include "tracee.h"

enum measure {
    MEASURE_COMPUTED,      /* addresses with that label that are right */
    MEASURE_INFERRED,      /* the same; the instruction's next address counts as right */
    MEASURE_BASE,          /* results with a base alone that name the right object and stride */
    MEASURE_TLS,           /* thread-local offsets that are right */
    MEASURE_COVERAGE,      /* accesses that get an address, without call, ret, push and pop */
    MEASURE_FULL_COVERAGE, /* with them */
    MEASURE_COUNT,
};

struct ratio {
    uint64_t good, all;
};

struct score {
    struct ratio ratios[MEASURE_COUNT];
    struct table faults;  /* counts, by instruction and measure */
    struct table guesses; /* by instruction: an inferred address that may be its next one */
};

/* Enough for a skid of 7, were each instruction fused with a branch. */
#define HISTORY_DEPTH 14

/** The instructions around a sample. An ip of 0 is one that was not seen. */
struct history {
    struct truth before_last, last, next;
    struct truth earlier[HISTORY_DEPTH]; /* than those, the latest first */
    unsigned skid;                       /* as recovery was told */
};

void history_advance(struct history *history, struct truth next);

struct score score_new(void);
void score_clear(struct score *score);

void score_sample(struct score *score, const struct tracee *tracee,
                  const struct address_space *space, const struct history *history,
                  const struct sample *sample);
/** Says that instructions have run unseen. */
void score_skip(struct score *score);

double score_percent(const struct score *score, enum measure measure);
/** Prints every ratio, and for each the instructions that fall short most often. */
void score_print(struct score *score, unsigned listed_faults);
