/* Says how much of the calling thread's stack can be read without a fault.
 *
 * The stack that a thread was started on lasts as long as the thread. The end of any other, such as
 * a coroutine's, is not known, and what lies above it may be unmapped at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack_bounds {
    uint64_t end;  /* all is readable from the frame up to here */
    bool is_whole; /* else the stack may go on */
};

/** Call it once, in the main thread. */
void stack_start(void);
/** `frame` is an address in a frame of the caller's. */
struct stack_bounds stack_bounds_of(uint64_t frame);
/** Call it before the program unmaps memory, or makes it unreadable. */
void stack_note_unmapping(const void *start, uint64_t size);
