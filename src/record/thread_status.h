/* What /proc says of a thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread_status {
    char name[16];
    bool is_running; /* on a CPU, or waiting for one */
    bool is_exiting; /* or a zombie already */
    uint64_t faults;
    uint64_t user_ticks, kernel_ticks;
    uint64_t start_ticks; /* since boot */
};

/** False if the process has no such thread. */
bool thread_status_read(uint32_t pid, uint32_t tid, struct thread_status *out);
/** Whether a debugger, or another user of ptrace, is attached to it. */
bool thread_is_traced(uint32_t pid, uint32_t tid);
