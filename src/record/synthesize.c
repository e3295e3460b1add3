#include "record/synthesize.h"

#include "base/file.h"
#include "base/table.h"
#include "record/proc_maps.h"

#include <limits.h>
#include <unistd.h>

struct found_thread {
    uint32_t tid;
    char *comm;
};

/** Empty once its records have been synthesized. */
struct found_process {
    uint32_t key;
    VEC(struct found_thread) threads;
    struct proc_maps maps;
    char *program; /* its path, or NULL */
};

struct synthesizer {
    struct table processes;
};

static void found_process_clear(struct found_process *process)
{
    VEC_FOR(thread, &process->threads)
        free(thread->comm);
    vec_clear(&process->threads);
    proc_maps_clear(&process->maps);
    free(TAKE(process->program));
}

static void add_thread(struct found_process *process, uint32_t tid)
{
    OWNED_MEMORY char *comm_path = string_format("/proc/%u/task/%u/comm", process->key, tid);
    char *comm = file_first_line(comm_path);
    if (!comm)
        return;
    vec_push(&process->threads, (struct found_thread){tid, comm});
    if (process->maps.all.count)
        return;
    proc_maps_read(&process->maps, process->key, tid);
    OWNED_MEMORY char *link = string_format("/proc/%u/task/%u/exe", process->key, tid);
    char program[PATH_MAX] = "";
    if (!process->program && readlink(link, program, sizeof program - 1) > 0)
        process->program = string_copy(program);
}

struct synthesizer *synthesizer_new(const struct targets *targets)
{
    struct synthesizer *synthesizer = NEW(struct synthesizer);
    synthesizer->processes = TABLE_OF(struct found_process);
    SCOPED(task_list) everything = {0};
    if (targets->is_everything)
        task_list_add_processes(&everything);
    const struct task_list *processes = targets->is_everything ? &everything : &targets->processes;
    VEC_FOR(pid, &processes->ids) {
        struct found_process *process = table_insert(&synthesizer->processes, pid, NULL);
        SCOPED(task_list) threads = {0};
        task_list_add_threads(&threads, *pid);
        VEC_FOR(tid, &threads.ids)
            add_thread(process, (uint32_t)*tid);
    }
    return synthesizer;
}

void synthesizer_free(struct synthesizer *synthesizer)
{
    if (!synthesizer)
        return;
    TABLE_FOR(struct found_process, process, &synthesizer->processes)
        found_process_clear(process);
    table_clear(&synthesizer->processes);
    free(synthesizer);
}

static struct error *synthesize_mappings(const struct found_process *process, bool of_program,
                                         uint64_t time, struct record_sink sink)
{
    VEC_FOR(mapping, &process->maps.all) {
        struct record record = {RECORD_MMAP, time, process->key, process->threads.items[0].tid,
                                .mapping = *mapping};
        if (of_program == (process->program && strcmp(mapping->path, process->program) == 0))
            TRY(sink.accept(sink.context, &record));
    }
    return NULL;
}

static struct error *synthesize_process(struct synthesizer *synthesizer, uint32_t pid,
                                        uint64_t time, struct record_sink sink)
{
    struct found_process *process = table_find(&synthesizer->processes, &pid);
    if (!process || !process->threads.count)
        return NULL;
    VEC_FOR(thread, &process->threads) {
        struct record record = {RECORD_COMM, time, pid, thread->tid,
                                .comm = {.name = thread->comm}};
        TRY(sink.accept(sink.context, &record));
    }
    /* As after an exec, the first binary to be mapped is the program. */
    TRY(synthesize_mappings(process, true, time, sink));
    TRY(synthesize_mappings(process, false, time, sink));
    found_process_clear(process);
    return NULL;
}

struct error *synthesize_before(struct synthesizer *synthesizer, const struct record *record,
                                struct record_sink sink)
{
    bool is_fork = record->kind == RECORD_FORK;
    bool has_new_memory =
        is_fork ? record->pid == record->tid : record->kind == RECORD_COMM && record->comm.is_exec;
    struct found_process *outdated =
        has_new_memory ? table_find(&synthesizer->processes, &record->pid) : NULL;
    if (outdated)
        found_process_clear(outdated);
    return synthesize_process(synthesizer, is_fork ? record->task.parent_pid : record->pid,
                              record->time, sink);
}
