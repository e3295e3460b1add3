#include "record/thread_status.h"

#include "base/file.h"

#include <stdio.h>

/* From the kernel's sched.h. */
#define PF_EXITING 4

/* The numbers that proc(5) gives the fields of `stat`. */
enum stat_field {
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_KERNEL_TICKS = 15,
    STAT_START_TICKS = 22,
};

static bool read_task_file(uint32_t pid, uint32_t tid, const char *name, struct buffer *out)
{
    OWNED_MEMORY char *path = string_format("/proc/%u/task/%u/%s", pid, tid, name);
    return file_read_all(path, out);
}

bool thread_status_read(uint32_t pid, uint32_t tid, struct thread_status *out)
{
    SCOPED(buffer) text = {0};
    /* The thread's name comes in parentheses, and may hold any character. */
    char *at = read_task_file(pid, tid, "stat", &text) ? strrchr(buffer_text(&text), ')') : NULL;
    if (!at || strlen(at) < strlen(") R"))
        return false;
    uint64_t fields[STAT_START_TICKS + 1] = {0};
    const char *name = buffer_text(&text) + strcspn(buffer_text(&text), "(") + 1;
    int name_length = (int)(at - name);
    bool is_running = at[2] == 'R';
    at += strlen(") R");
    for (size_t i = STAT_STATE + 1; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    *out = (struct thread_status){.is_running = is_running,
                                  .is_exiting = fields[STAT_FLAGS] & PF_EXITING,
                                  .faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
                                  .user_ticks = fields[STAT_USER_TICKS],
                                  .kernel_ticks = fields[STAT_KERNEL_TICKS],
                                  .start_ticks = fields[STAT_START_TICKS]};
    snprintf(out->name, sizeof out->name, "%.*s", name_length, name);
    return true;
}

bool thread_is_traced(uint32_t pid, uint32_t tid)
{
    SCOPED(buffer) text = {0};
    return read_task_file(pid, tid, "status", &text) &&
           !strstr(buffer_text(&text), "\nTracerPid:\t0\n");
}
