/* What Linux puts on the stack for a signal handler. The trampoline that the handler returns to has
 * no CFI, so it is known by its code. */
#pragma once

/** `mov x8, #__NR_rt_sigreturn` and `svc #0`, as one word. */
#define ARM64_SIGNAL_RETURN_CODE UINT64_C(0xd4000001d2801168)
/** From the stack pointer there to x0 to x30, sp and pc: past the siginfo, the start of the
 *  ucontext and the fault address. */
#define ARM64_SIGNAL_REGISTERS_OFFSET (128 + 176 + 8)
