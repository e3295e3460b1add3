/* System calls without libc, whose wrappers set errno, are cancellation points and may be
 * intercepted by the workload. */
#pragma once

#include "host_arch.h"

#include <sys/syscall.h>

/** Returns the result, or minus the error number. */
static inline long kernel_call(long number, long a, long b, long c, long d)
{
    return host_syscall(number, a, b, c, d, 0, 0);
}
