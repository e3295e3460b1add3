/* Finds the code that never returns to its caller, because it goes on in another frame. */
#pragma once

#include "flow/code_cache.h"

/** Whether every path from the pc takes another stack pointer, and then jumps through a register
 * or, if `may_return`, returns. A path that leaves the function, as to abort, does not. */
bool must_switch_stack(const struct function_code *function, uint64_t pc, bool may_return);
