/* For a host that has no folder of its own. It gets no allocation shim, so only the recorder's end
 * is needed. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#define HOST_CLOCK_SOURCE ""
#define HOST_MAX_PAGE_BYTES 65536

static inline uint64_t host_ticks_ordered(void)
{
    return 0;
}

static inline long host_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
}
