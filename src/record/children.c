#include "record/children.h"

#include "base/clock.h"
#include "base/table.h"
#include "record/targets.h"
#include "record/thread_status.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define MOST_TO_NAME 5

/* The latest process to have had a pid. */
struct relative {
    uint32_t key;
    bool is_of_family;
    uint64_t forked_ns; /* 0 for an ancestor */
};

void children_clear(struct children *children)
{
    vec_clear(&children->ancestors);
    vec_clear(&children->forks);
}

void children_add_fork(struct children *children, const struct record *record)
{
    if (record->pid != record->task.parent_pid)
        vec_push(&children->forks,
                 (struct child_fork){record->time, record->pid, record->task.parent_pid});
}

static struct table trace_family(struct children *children)
{
    struct table family = TABLE_OF(struct relative);
    VEC_FOR(pid, &children->ancestors)
        ((struct relative *)table_insert(&family, pid, NULL))->is_of_family = true;
    vec_sort_by_key(&children->forks);
    VEC_FOR(each, &children->forks) {
        const struct relative *parent = table_find(&family, &each->parent_pid);
        struct relative child = {each->pid, parent && parent->is_of_family, each->time};
        *(struct relative *)table_insert(&family, &each->pid, NULL) = child;
    }
    return family;
}

/* A stranger that has been given the pid since then started after the fork. */
static bool is_same_process(const struct relative *child, const struct thread_status *status)
{
    uint64_t now = clock_now_ns(), suspended_ns = clock_read_ns(CLOCK_BOOTTIME) - now;
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return status->start_ticks * tick_ns <= child->forked_ns + suspended_ns + tick_ns;
}

/* The records of exits cannot tell: the kernel also writes one when it stops following a setuid
 * program. The main thread may end before the others. */
static bool is_running(const struct relative *child, struct thread_status *main_thread)
{
    if (!child->is_of_family || !child->forked_ns ||
        (kill((pid_t)child->key, 0) < 0 && errno == ESRCH) ||
        !thread_status_read(child->key, child->key, main_thread) ||
        !is_same_process(child, main_thread))
        return false;
    SCOPED(task_list) threads = {0};
    task_list_add_threads(&threads, (pid_t)child->key);
    VEC_FOR(tid, &threads.ids) {
        struct thread_status status;
        if (thread_status_read(child->key, (uint32_t)*tid, &status) && !status.is_exiting)
            return true;
    }
    return false;
}

bool children_any_running(struct children *children)
{
    SCOPED(table) family = trace_family(children);
    TABLE_FOR(const struct relative, child, &family) {
        struct thread_status status;
        if (is_running(child, &status))
            return true;
    }
    return false;
}

void children_note_running(struct children *children, const char *ancestor, struct notes *notes)
{
    SCOPED(table) family = trace_family(children);
    SCOPED(buffer) list = {0};
    size_t count = 0;
    TABLE_FOR(const struct relative, child, &family) {
        struct thread_status status;
        if (is_running(child, &status) && count++ < MOST_TO_NAME)
            buffer_printf(&list, "%s%s (pid %u)", list.size ? ", " : "", status.name, child->key);
    }
    if (count > MOST_TO_NAME)
        buffer_printf(&list, " and %zu more", count - MOST_TO_NAME);
    if (count)
        notes_warn(notes, "%zu %s outlived %s and %s still running, unsampled from then on: %s",
                   count, count == 1 ? "child" : "children", ancestor, count == 1 ? "was" : "were",
                   buffer_text(&list));
}
