#include "process/machine.h"

#include "base/table.h"

struct thread_entry {
    uint32_t key;
    struct thread *thread;
};

struct process_entry {
    uint32_t key;
    struct process *process;
};

struct cgroup_entry {
    uint64_t key;
    const char *path;
};

struct machine {
    struct catalog *catalog;
    struct names *names;
    struct table threads, processes, cgroups;
    struct thread *last_used;
};

struct machine *machine_new(struct catalog *catalog, struct names *names)
{
    struct machine *machine = NEW(struct machine);
    *machine = (struct machine){catalog,
                                names,
                                TABLE_OF(struct thread_entry),
                                TABLE_OF(struct process_entry),
                                TABLE_OF(struct cgroup_entry),
                                NULL};
    return machine;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    TABLE_FOR(struct thread_entry, entry, &machine->threads) {
        vec_clear(&entry->thread->tls_blocks);
        free(entry->thread);
    }
    TABLE_FOR(struct process_entry, entry, &machine->processes) {
        address_space_clear(&entry->process->space);
        free(entry->process);
    }
    table_clear(&machine->threads);
    table_clear(&machine->processes);
    table_clear(&machine->cgroups);
    free(machine);
}

static void forget_thread_locals(struct thread *thread)
{
    thread->thread_pointer = 0;
    thread->thread_pointer_probes = 0;
    vec_clear(&thread->tls_blocks);
}

static void end_thread(struct thread *thread)
{
    if (thread->process && !thread->has_exited && --thread->process->thread_count == 0)
        address_space_clear(&thread->process->space);
    thread->has_exited = true;
    thread->highest_frame = 0;
    forget_thread_locals(thread);
}

/* The thread may be new, or an ended one whose id is used again. */
static void start_thread(struct machine *machine, struct thread *thread, uint32_t pid)
{
    struct process_entry *entry = table_insert(&machine->processes, &pid, NULL);
    if (!entry->process)
        entry->process = NEW(struct process);
    entry->process->thread_count++;
    end_thread(thread);
    thread->pid = pid;
    thread->process = entry->process;
    thread->has_exited = false;
}

struct thread *machine_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
    struct thread *thread = machine->last_used;
    if (!thread || thread->tid != tid) {
        struct thread_entry *entry = table_insert(&machine->threads, &tid, NULL);
        if (!entry->thread)
            entry->thread = NEW(struct thread);
        thread = machine->last_used = entry->thread;
        thread->tid = tid;
    }
    if (!thread->process || thread->pid != pid) {
        start_thread(machine, thread, pid);
        thread->comm = pid == 0 ? names_intern(machine->names, "swapper") : NULL;
    }
    return thread;
}

const struct thread *machine_find_thread(const struct machine *machine, uint32_t tid)
{
    const struct thread_entry *entry = table_find(&machine->threads, &tid);
    return entry ? entry->thread : NULL;
}

bool machine_has_thread(const struct machine *machine, uint32_t pid, uint32_t tid)
{
    const struct thread *thread = machine_find_thread(machine, tid);
    return thread && thread->pid == pid && !thread->has_exited;
}

static void apply_fork(struct machine *machine, const struct record *record)
{
    const struct task_record *task = &record->task;
    if (task->is_preexisting || task->parent_tid == record->tid)
        return;
    struct thread *parent = machine_thread(machine, task->parent_pid, task->parent_tid);
    struct thread *child = machine_thread(machine, record->pid, record->tid);
    start_thread(machine, child, record->pid);
    child->comm = parent->comm;
    if (child->process == parent->process) {
        address_space_thread_started(&parent->process->space, parent->tid);
    } else if (record->pid == record->tid) {
        address_space_clear(&child->process->space);
        address_space_copy(&child->process->space, &parent->process->space);
        child->process->space.pid = record->pid;
        child->process->space.started_ns = record->time;
        child->thread_pointer = parent->thread_pointer;
        vec_copy(&child->tls_blocks, &parent->tls_blocks);
    }
}

static void apply_comm(struct machine *machine, const struct record *record)
{
    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    thread->comm = names_intern(machine->names, record->comm.name);
    if (record->comm.is_exec) {
        start_thread(machine, thread, record->pid);
        address_space_clear(&thread->process->space);
        thread->process->space.started_ns = record->time;
    }
}

static void apply_mapping(struct machine *machine, struct record *record)
{
    if (record->mapping.is_kernel) {
        kernel_map(catalog_kernel(machine->catalog), &record->mapping);
        return;
    }
    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    const struct catalog_entry *entry =
        address_space_map(&thread->process->space, record, machine->catalog, machine->names);
    if (entry)
        record->mapping.identity = entry->identity;
}

static void apply_cgroup(struct machine *machine, const struct cgroup_record *cgroup)
{
    struct cgroup_entry *entry = table_insert(&machine->cgroups, &cgroup->id, NULL);
    entry->path = names_intern(machine->names, cgroup->path);
}

const char *machine_cgroup(const struct machine *machine, uint64_t id)
{
    const struct cgroup_entry *entry = id ? table_find(&machine->cgroups, &id) : NULL;
    return entry ? entry->path : NULL;
}

void machine_apply(struct machine *machine, struct record *record)
{
    switch (record->kind) {
    case RECORD_MMAP:
        apply_mapping(machine, record);
        break;
    case RECORD_COMM:
        apply_comm(machine, record);
        break;
    case RECORD_FORK:
        apply_fork(machine, record);
        break;
    case RECORD_CGROUP:
        apply_cgroup(machine, &record->cgroup);
        break;
    case RECORD_EXIT:
        end_thread(machine_thread(machine, record->pid, record->tid));
        break;
    default:
        break;
    }
}

void thread_note_calls(struct thread *thread, const struct call_stack *calls)
{
    if (calls->status == STACK_UNRELIABLE || !calls->count)
        return;
    const struct frame *outermost = &calls->frames[calls->count - 1];
    uint64_t top = MAX(outermost->sp, outermost->cfa);
    if (top <= thread->highest_frame)
        return;
    thread->highest_frame = top;
    address_space_frames_seen(&thread->process->space, calls->frames[0].sp, top);
}
