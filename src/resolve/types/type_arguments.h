/* What a function's arguments point to, going by something other than its own variables. Those
 * describe only one of the functions that were folded into its code. */
#pragma once

#include "resolve/types/type_seeds.h"

#define MAX_TYPED_ARGUMENTS 8

/** By argument register; not normalized. */
struct argument_types {
    struct pointee pointees[MAX_TYPED_ARGUMENTS];
};

/** By the parameters of `twin`, which may be NULL: another function that has this code. */
struct argument_types argument_types_of_twin(const struct typed_function *function,
                                             const struct dwarfvars_function *twin);
/** By what a caller passes. `call` is an instruction's index. */
struct argument_types argument_types_of_call(const struct typed_function *caller, uint32_t call);
