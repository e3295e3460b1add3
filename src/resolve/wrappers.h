/* Classifies the frames of an allocation stack, so that the allocation site is in the user's own
 * code and not in operator new, std::vector or xmalloc. */
#pragma once

#include "resolve/code.h"

enum frame_role {
    ROLE_UNKNOWN, /* its binary is missing or was unloaded, or it has none */
    ROLE_LIBRARY, /* the C, C++ or Rust standard library, or an allocator */
    ROLE_WRAPPER,
    ROLE_USER,
};

/** The patterns of --alloc-wrapper, borrowed. */
struct wrapper_globs {
    VEC(const char *) all;
};

/** `function` is one of those at the code, inlined or not; NULL without DWARF. */
enum frame_role frame_role_of(const struct code_names *code,
                              const struct dwarfvars_function *function,
                              const struct wrapper_globs *wrappers);
/** Whether the source file is one of the C, C++ or Rust standard library. NULL is not. */
bool source_is_standard_library(const char *path);
/** Whether its binary is the C, C++ or Rust standard library, or an allocator. */
bool code_is_in_runtime(const struct code_names *code);
/** A thread's start routine, which also takes just that, does not count. */
bool function_returns_void_pointer(struct dwarfvars *vars,
                                   const struct dwarfvars_function *function);
/** Whether the symbol is one of those that the shim stands in front of to report new blocks. */
bool is_allocator_entry(const char *raw_name);
