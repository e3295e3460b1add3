/* The loop with which the recorder finds where interrupts land on arm64. */
#pragma once

#include "arch/stall_loop.h"

static inline bool host_run_stall_loop(void **link, uint64_t loads, struct stall_loop *loop)
{
    uint64_t sum = 0;
    loop->instruction_bytes = 4;
    __asm__ volatile(
        "adr %[start], 1f; adr %[after], 2f; adr %[end], 3f\n"
        ".p2align 6\n"
        "1: ldr %[link], [%[link]]\n"
        "2: .rept 8\n add %[sum], %[sum], %[loads]\n .endr\n"
        "subs %[loads], %[loads], #1; b.ne 1b\n"
        "3:"
        : [link] "+&r"(*link), [loads] "+&r"(loads), [sum] "+&r"(sum), [start] "=&r"(loop->start),
          [after] "=&r"(loop->after_load), [end] "=&r"(loop->end)
        :
        : "cc", "memory");
    return true;
}
