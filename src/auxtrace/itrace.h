/* --itrace: which samples to make of a hardware trace, in perf's letters. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum itrace_unit {
    ITRACE_NANOSECONDS,
    ITRACE_TICKS,
    ITRACE_INSTRUCTIONS,
};

/** Zero-initialised, it stands for no option at all. */
struct itrace {
    const char *letters; /* borrowed; NULL if each decoder is to choose its default */
    bool is_off;         /* --no-itrace */
    bool lists_samples;  /* the command is `script`, for which perf has other defaults */
    enum itrace_unit unit;
    uint64_t period;      /* of i and y. 0 stands for the least */
    unsigned stack_depth; /* of g and G */
    unsigned quickness;   /* how often q was given */
    uint64_t skipped;     /* s: so many samples at the start are left out */
    uint64_t given;       /* for itrace_has() */
};

/** Replaces what earlier letters chose. */
struct error *itrace_parse(struct itrace *itrace, const char *letters) MUST_CHECK;
bool itrace_has(const struct itrace *itrace, char letter);
