/* The names of a system call's constants, as `perf trace` writes them: without O_, PROT_ and such.
 */
#pragma once

#include "arch/syscall_abi.h"
#include "base/buffer.h"
#include "base/cursor.h"

/** How an argument is shown. */
struct argument_style;

/** NULL if the argument is a plain number. */
const struct argument_style *argument_style_of(const char *call, const char *argument);
/** Whether a value of 0 means something, rather than the lack of an argument. */
bool argument_style_shows_zero(const struct argument_style *style);
/** False, and appends nothing, if the value has no name. `abi` may be NULL. */
bool argument_style_append(const struct argument_style *style, const struct syscall_abi *abi,
                           uint64_t value, struct buffer *out);
/** Appends "ENOENT (No such file or directory)"; false if the error has no name. */
bool error_name_append(const struct syscall_abi *abi, uint64_t number, struct buffer *out);
/** Empty if the number has no name. */
struct span syscall_name(const struct syscall_abi *abi, uint64_t number);
