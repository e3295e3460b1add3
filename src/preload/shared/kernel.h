/* System calls without libc, whose wrappers set errno, are cancellation points and may be
 * intercepted by the workload. The recorder is built with this folder too. */
#pragma once

#include "host_arch.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/** Returns the result, or minus the error number. */
static inline long kernel_call(long number, long a, long b, long c, long d)
{
    return host_syscall(number, a, b, c, d, 0, 0);
}

/** For reading; it does not wait, whatever the path names. */
static inline long kernel_open(int directory, const char *path)
{
    return kernel_call(SYS_openat, directory, (long)path,
                       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0);
}

static inline void kernel_close(long fd)
{
    kernel_call(SYS_close, fd, 0, 0, 0);
}

/** Copies memory that may be unmapped at any moment. False if it is not all readable. */
static inline bool kernel_copy(void *out, uint64_t address, size_t size)
{
    struct iovec to = {out, size}, from = {(void *)address, size};
    return host_syscall(SYS_process_vm_readv, kernel_call(SYS_gettid, 0, 0, 0, 0), (long)&to, 1,
                        (long)&from, 1, 0) == (long)size;
}
