/* The `dataflow` method for code that may be that of several functions over different types. The
 * function that was called decides, or what its caller passed. */
#pragma once

#include "resolve/code.h"
#include "resolve/types/type_seeds.h"

/** Whether the compiler may have folded another function into the code, and left no trace. */
enum code_doubt {
    CODE_IS_SURE,
    CODE_MAY_BE_INLINED_TWIN, /* it inlined one for another, as gcc does with -flto */
    CODE_MAY_BE_CLONED_TWIN,  /* or made one clone for both */
    CODE_MAY_BE_MERGED,       /* as any that rustc made */
};

/** What the code says of an access. */
struct coded_type {
    struct pointee pointee; /* normalized */
    bool needs_caller;      /* a caller's arguments may say better */
    enum code_doubt doubt;
    uint64_t scale; /* see type_flow_largest_scale() */
    /* gcc's LTO leaves no trace of a folded function if it also folds all that call it. */
    bool folds_with_caller;
};

struct coded_type type_folded_of_access(struct typed_functions *functions,
                                        const struct code_names *code, enum access_op op);
/** `own` is the result of that, and needs a caller. */
struct coded_type type_folded_by_caller(struct typed_functions *functions,
                                        const struct code_names *code, enum access_op op,
                                        struct coded_type own, const struct code_names *caller);
/** Whether `other` contradicts the code's type in a way that its doubt explains. */
bool coded_type_may_yield(const struct coded_type *type, const struct pointee *other);
/** Whether the code is in an instance of a generic function, the kind that rustc merges most. */
bool code_is_generic(const struct code_names *code);
/** Whether the code may be two branches that cast to this struct and to one of the same layout. The
 *  pointer of the branch that was merged away is left with no location. */
bool type_has_merged_twin(const struct code_names *code, const struct pointee *at);
