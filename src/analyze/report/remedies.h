/* The rules of the report's advice: what would help one instruction that misses, judged by its
 * estimate and by the loops around it. doc/advice.md states them. */
#pragma once

#include "resolve/code.h"
#include "resolve/types/type_seeds.h"
#include "sample/estimate.h"

enum advice_kind {
    ADVICE_LOOP_ORDER,
    ADVICE_BLOCKING,
    ADVICE_SPLIT_STRUCT,
    ADVICE_CONTIGUOUS_NODES,
    ADVICE_PREFETCH,
    ADVICE_HUGE_PAGES,
    ADVICE_KIND_COUNT,
};

/** The misses on one object of an instruction that the user built. */
struct missing_access {
    const struct code_names *code;
    struct estimate estimate;
    const char *own_struct; /* the interned name of its type, if the user defines that */
    bool is_on_small_pages; /* mostly, of memory that could have huge ones */
};

/** Strings are interned. */
struct remedies {
    bool applies[ADVICE_KIND_COUNT];     /* never a split, which is `layout`'s to decide */
    const char *srcline;                 /* the user's own */
    uint32_t loop;                       /* the block that heads the innermost one, or NOT_FOUND */
    const char *inner_line, *outer_line; /* of the loops to swap or block */
    uint64_t stride;                     /* of the inner one; 0 through a table of pointers */
    bool is_column_major; /* as Fortran's arrays are, so the long steps go along a row */
    bool is_go;
    uint64_t footprint; /* of all its copies, where an unrolled loop shares out the lines */
};

struct remedies remedies_for(const struct missing_access *access, struct typed_functions *functions,
                             struct names *names);
