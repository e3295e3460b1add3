/* Writes the entry to a system call, or its result, as `perf trace` does. */
#pragma once

#include "base/table.h"
#include "tracepoint/syscall_values.h"
#include "tracepoint/values.h"

/** What has been worked out for the calls of one recording. */
struct syscalls {
    struct table by_tracepoint, by_number;
};

struct syscalls syscalls_make(void);
void syscalls_clear(struct syscalls *syscalls);

/** False, and appends nothing, unless the record is of a system call that can be named. A 32-bit
 *  task has other numbers for them. `abi` may be NULL. */
bool syscalls_append(struct syscalls *syscalls, const struct syscall_abi *abi,
                     struct trace_record record, bool is_32_bit, struct buffer *out);
