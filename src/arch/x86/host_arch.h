/* What the allocation shim needs to run on x86-64. host.cmake puts this folder on the include path
 * when memprof is built for such a machine. */
#pragma once

#include "base/cursor.h"

#include <dwarf.h>
#include <elf.h>
#include <linux/prctl.h>

/* DWARF's numbers. */
#define HOST_DWARF_FP 6
#define HOST_DWARF_SP 7
#define HOST_DWARF_RETURN 16

/** Whether the rules hold at every instruction that a signal can stop. */
#define HOST_WALKS_PAST_SIGNALS true

/** The CFA of the function that uses this. */
#define HOST_THIS_CFA ((uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uint64_t))

/** The largest base page that a kernel can be built for. */
#define HOST_MAX_PAGE_BYTES 4096
/** A thread's stack block ends less than this after host_thread_descriptor(). */
#define HOST_DESCRIPTOR_REACH 16384

/** The kernel's name for the counter that host_ticks() reads. */
#define HOST_CLOCK_SOURCE "tsc"
#define HOST_VDSO_CLOCK "__vdso_clock_gettime"

static inline uint64_t host_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/** Waits for the instructions before it. */
static inline uint64_t host_ticks_ordered(void)
{
    __builtin_ia32_lfence();
    return host_ticks();
}

/** Whether this prctl makes host_ticks() fault. */
static inline bool host_prctl_denies_ticks(int option, int mode)
{
    return option == PR_SET_TSC && mode == PR_TSC_SIGSEGV;
}

/** Whether a dynamic relocation fills a word with the address of a symbol. */
static inline bool host_relocation_binds_symbol(uint64_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

static inline void *host_thread_pointer(void)
{
    void *pointer = NULL;
    __asm__("mov %%fs:0, %0" : "=r"(pointer)); /* gcc has no builtin for it before 11 */
    return pointer;
}

/** glibc's struct pthread for the calling thread. */
static inline const uint64_t *host_thread_descriptor(void)
{
    return host_thread_pointer();
}

/** A saved return address without its signature. */
static inline uint64_t host_unsigned_return(uint64_t saved)
{
    return saved;
}

/** A pointer without the bits that loads and stores ignore. */
static inline uint64_t host_untagged(const void *pointer)
{
    return (uintptr_t)pointer;
}

/** Returns the result, or minus the error number. */
static inline long host_syscall(long number, long a, long b, long c, long d, long e, long f)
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

/** Linkers give the whole PLT one CFA expression, which adds a word from some byte of each entry
 *  on. If `code` is the rest of that expression, after its register and offset, this consumes it
 *  and returns what it adds at the pc. Else it returns 0. */
static inline uint64_t host_plt_cfa_addend(struct cursor *code, uint64_t pc)
{
    static const uint8_t before[] = {DW_OP_breg0 + HOST_DWARF_RETURN, 0, DW_OP_lit15, DW_OP_and};
    static const uint8_t after[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    if (code->left != sizeof before + 1 + sizeof after ||
        memcmp(code->next, before, sizeof before) != 0 ||
        memcmp(code->next + sizeof before + 1, after, sizeof after) != 0)
        return 0;
    uint64_t first_byte = (uint64_t)cursor_span(code, code->left).bytes[sizeof before] - DW_OP_lit0;
    return pc % 16 >= first_byte ? sizeof(uint64_t) : 0;
}
