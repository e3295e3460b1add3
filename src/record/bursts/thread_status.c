#include "record/bursts/thread_status.h"

#include "base/file.h"

/* The numbers that proc(5) gives the fields of `stat`. */
enum stat_field {
    STAT_STATE = 3,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_KERNEL_TICKS = 15,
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
    uint64_t fields[STAT_KERNEL_TICKS + 1] = {0};
    bool is_running = at[2] == 'R';
    at += strlen(") R");
    for (size_t i = STAT_STATE + 1; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    *out = (struct thread_status){is_running, fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
                                  fields[STAT_USER_TICKS], fields[STAT_KERNEL_TICKS]};
    return true;
}

bool thread_is_traced(uint32_t pid, uint32_t tid)
{
    SCOPED(buffer) text = {0};
    return read_task_file(pid, tid, "status", &text) &&
           !strstr(buffer_text(&text), "\nTracerPid:\t0\n");
}
