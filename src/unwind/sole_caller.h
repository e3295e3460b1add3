/* Finds the caller of a function that has only one call site. That needs no stack, which matters
 * where a large frame has pushed the return address beyond the dump. */
#pragma once

#include "flow/code_cache.h"

struct sole_callers {
    struct code_cache *code; /* borrowed */
    struct table known;
};

struct sole_callers sole_callers_make(struct code_cache *code);
void sole_callers_clear(struct sole_callers *callers);

/** The link-time return address of the one call of the function at the pc. 0 if the binary has any
 *  other mention of the function: another call, a jump, its address or an export. The first
 *  question about each function reads the whole binary. */
uint64_t sole_caller_of(struct sole_callers *callers, struct binary *binary, uint64_t pc);
