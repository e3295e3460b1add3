/* What the allocation shim needs to run on arm64. host.cmake puts this folder on the include path
 * when memprof is built for such a machine. x86/host_arch.h has the contracts. */
#pragma once

#include "base/cursor.h"

#include <dwarf.h>
#include <elf.h>
#include <linux/prctl.h>

#define HOST_DWARF_FP 29
#define HOST_DWARF_SP 31
#define HOST_DWARF_RETURN 30

/* The PLT has no rules, and clang 14's are wrong in prologues and epilogues. */
#define HOST_WALKS_PAST_SIGNALS false

/* The frame record may be anywhere in the frame, and clang's __builtin_dwarf_cfa gives that. */
#ifdef __clang__
#define HOST_THIS_CFA ((uintptr_t)__builtin_sponentry())
#else
#define HOST_THIS_CFA ((uintptr_t)__builtin_dwarf_cfa())
#endif

#define HOST_MAX_PAGE_BYTES 65536
/* The static thread-locals lie between the two. */
#define HOST_DESCRIPTOR_REACH (1 << 20)

#define HOST_CLOCK_SOURCE "arch_sys_counter"
#define HOST_VDSO_CLOCK "__kernel_clock_gettime"

static inline uint64_t host_ticks_ordered(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
}

/* Without the barrier, a malloc could read the counter before the free that it gets its block from.
 */
static inline uint64_t host_ticks(void)
{
    return host_ticks_ordered();
}

static inline bool host_prctl_denies_ticks(int option, int mode)
{
    return option == PR_SET_TSC && mode == PR_TSC_SIGSEGV;
}

static inline bool host_relocation_binds_symbol(uint64_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

static inline void *host_thread_pointer(void)
{
    return __builtin_thread_pointer();
}

/* The descriptor ends at the thread pointer, and its size varies. This much of it always holds the
 * stack's bounds. */
static inline const uint64_t *host_thread_descriptor(void)
{
    return (const uint64_t *)host_thread_pointer() - 128;
}

/* The hint is xpaclri, which does nothing on a CPU that signs nothing. */
static inline uint64_t host_unsigned_return(uint64_t saved)
{
    register uint64_t link __asm__("x30") = saved;
    __asm__("hint #7" : "+r"(link));
    return link;
}

static inline uint64_t host_untagged(const void *pointer)
{
    return (uintptr_t)pointer << 8 >> 8;
}

static inline long host_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uint64_t host_plt_cfa_addend(struct cursor *code, uint64_t pc)
{
    (void)code, (void)pc;
    return 0;
}
