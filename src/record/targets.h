/* What -p, -a and -C sample in place of the command: running processes, or whole CPUs. */
#pragma once

#include "base/error.h"
#include "record/host.h"

#include <sys/types.h>

struct task_list {
    VEC(pid_t) ids;
};

void task_list_clear(struct task_list *tasks);
/** Appends every process of the machine. */
void task_list_add_processes(struct task_list *tasks);
/** Appends the process's threads; none if it has ended. */
void task_list_add_threads(struct task_list *tasks, pid_t process);

/** Zero-initialised, it means the command, on every CPU. */
struct targets {
    struct task_list processes;
    struct cpu_list cpus; /* none for all */
    bool is_everything;   /* every task that runs on those CPUs */
};

void targets_clear(struct targets *targets);
/** Takes a list with commas. A thread's id stands for its process. */
struct error *targets_add_processes(struct targets *targets, const char *text) MUST_CHECK;
/** Takes a list such as "0-3,8". */
struct error *targets_add_cpus(struct targets *targets, const char *text) MUST_CHECK;

/** Whether they were running before the recording, so that the kernel will not describe them. */
bool targets_are_running(const struct targets *targets);
bool targets_have_cpu(const struct targets *targets, unsigned cpu);
/** Whether processes were named and all of them have ended. */
bool targets_have_ended(const struct targets *targets);
