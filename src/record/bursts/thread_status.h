/* What /proc says of a thread that bursts are about to run on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread_status {
    bool is_running;
    uint64_t faults;
    uint64_t user_ticks, kernel_ticks;
};

/** False if the process has no such thread. */
bool thread_status_read(uint32_t pid, uint32_t tid, struct thread_status *out);
/** Whether a debugger, or another user of ptrace, is attached to it. */
bool thread_is_traced(uint32_t pid, uint32_t tid);
