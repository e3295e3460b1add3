/* The loop with which the recorder finds where interrupts land on x86-64. */
#pragma once

#include "arch/stall_loop.h"

/** Follows a chain of pointers for `loads` links. False on a host that has no such loop. */
static inline bool host_run_stall_loop(void **link, uint64_t loads, struct stall_loop *loop)
{
    uint64_t sum = 0;
    loop->instruction_bytes = 3;
    __asm__ volatile(
        "lea 1f(%%rip), %[start]; lea 2f(%%rip), %[after]; lea 3f(%%rip), %[end]\n"
        ".p2align 6\n"
        "1: mov (%[link]), %[link]\n"
        "2: .rept 8; add %[loads], %[sum]; .endr\n"
        "dec %[loads]; jnz 1b\n"
        "3:"
        : [link] "+r"(*link), [loads] "+r"(loads), [sum] "+r"(sum), [start] "=&r"(loop->start),
          [after] "=&r"(loop->after_load), [end] "=&r"(loop->end)
        :
        : "cc", "memory");
    return true;
}
