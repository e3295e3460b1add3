/* System calls without libc, whose wrappers set errno, are cancellation points and may be
 * intercepted by the workload. */
#pragma once

#include <sys/syscall.h>

/** Returns the result, or minus the error number. */
static inline long kernel_call6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long kernel_call(long number, long a, long b, long c, long d)
{
    return kernel_call6(number, a, b, c, d, 0, 0);
}
