/* A loop that shows where interrupts land. Each host's host_stall_loop.h has its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Its code is a dependent load, at least eight instructions of one length that do not wait for
 *  that, and the branch back. */
struct stall_loop {
    uint64_t start, after_load, end;
    unsigned instruction_bytes;
};
