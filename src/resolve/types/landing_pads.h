/* Tells the code that only throws, or that only an exception reaches. The flow graph runs on into
 * it from a call that never returns, so the values that the dataflow sees there are not the true
 * ones. */
#pragma once

#include "resolve/types/type_seeds.h"

bool is_in_landing_pad(const struct typed_function *function, uint32_t instruction);
