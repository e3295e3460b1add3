#include "record/heap/tracker.h"

#include "base/clock.h"
#include "base/text.h"
#include "preload/shared/program.h"
#include "record/heap/merge.h"
#include "record/heap/preload.h"

#include <fcntl.h>
#include <sys/mman.h>

#define BUSY_PASS_NS (2 * NS_PER_MS)
#define COSTLY_SHARE 0.05
#define SHORTEST_WAIT_TO_TELL_NS (50 * NS_PER_MS)

struct heap_tracker {
    struct heap_rings *rings;
    struct heap_merge *merge;
    struct notes *notes;
    const char *command_name;
    bool is_quiet;
    uint64_t started_ns, last_round_ns;
    uint32_t command_pid;
    struct untracked untracked;
    uint64_t callers[HEAP_MAX_CALLERS];
};

static struct error *prepare(struct heap_tracker *tracker, const struct record_options *options)
{
    TRY(heap_rings_open(options->heap_min_size, &tracker->rings));
    tracker->merge = heap_merge_new(tracker->rings);
    return heap_preload(tracker->rings, options->command[0]);
}

struct heap_tracker *heap_tracker_new(const struct record_options *options, struct notes *notes)
{
    if (options->skips_heap) {
        notes_add(notes, "the heap is untracked: --no-heap was given");
        return NULL;
    }
    if (!options->command || options->targets.processes.ids.count) {
        const char *note =
            "the heap is untracked: only a command that memprof starts can be tracked";
        notes_add(notes, note);
        if (!options->is_quiet)
            notice("%s", note);
        return NULL;
    }
    OWNED(heap_tracker) *tracker = NEW(struct heap_tracker);
    tracker->command_name = path_base_name(options->command[0]);
    tracker->notes = notes;
    tracker->is_quiet = options->is_quiet;
    OWNED(error) *error = prepare(tracker, options);
    if (error)
        notes_warn(notes, "the heap is untracked: %s", error->message);
    return error ? NULL : TAKE(tracker);
}

void heap_tracker_free(struct heap_tracker *tracker)
{
    if (!tracker)
        return;
    heap_merge_free(tracker->merge);
    heap_rings_free(tracker->rings);
    untracked_clear(&tracker->untracked);
    free(tracker);
}

struct error *heap_tracker_start(struct heap_tracker *tracker, uint32_t workload_pid,
                                 struct held_files *held)
{
    if (!tracker)
        return NULL;
    tracker->started_ns = clock_now_ns();
    tracker->command_pid = workload_pid;
    heap_merge_process(tracker->merge, workload_pid)->tracking = TRACKING_ON;
    return heap_rings_start(tracker->rings, held);
}

uint64_t heap_tracker_deadline_ns(const struct heap_tracker *tracker)
{
    return tracker && heap_rings_are_busy(tracker->rings) ? clock_now_ns() + BUSY_PASS_NS
                                                          : UINT64_MAX;
}

void heap_tracker_stop(struct heap_tracker *tracker)
{
    if (tracker)
        heap_rings_close(tracker->rings);
}

static void end_program(struct heap_tracker *tracker, struct tracked_process *process)
{
    const char *name = TAKE(process->name);
    if (name && process->cause)
        untracked_add(&tracker->untracked, process->cause, name);
    heap_clear(&process->heap);
}

static void name_program(struct tracked_process *process, const struct thread *thread)
{
    const struct image *program = address_space_main_image(&thread->process->space);
    if (!process->name || process->tracking == TRACKING_PENDING)
        process->name = program ? program->binary->name : thread->comm;
}

/* Until its shim reports, the code that a program maps says why that might never do so. The
 * first file is the program, and a second is its loader. */
static void follow_start(struct tracked_process *process, const struct address_space *space,
                         const struct mmap_record *mapping)
{
    const struct image *image = address_space_image(space, mapping->start);
    if (!process->cause)
        process->cause =
            program_is_foreign(AT_FDCWD, mapping->path) ? UNTRACKED_FOREIGN : UNTRACKED_STATIC;
    else if ((process->cause == UNTRACKED_STATIC || process->cause == UNTRACKED_GO) &&
             mapping->path[0] == '/' && mapping->path[1] != '/' && !(image && image->is_main))
        process->cause = UNTRACKED_NOT_PRELOADED;
}

static void note_go_program(struct tracked_process *process, const struct thread *thread)
{
    const struct image *program = process->cause == UNTRACKED_STATIC
                                      ? address_space_main_image(&thread->process->space)
                                      : NULL;
    if (program && binary_go_table(program->binary))
        process->cause = UNTRACKED_GO;
}

static void follow_mapping(struct heap_tracker *tracker, struct tracked_process *process,
                           const struct address_space *space, const struct mmap_record *mapping)
{
    uint64_t pages = mapping->size / HEAP_PAGE_BYTES;
    if (mapping->protection == PROT_WRITE && pages < HEAP_STOP_END &&
        text_starts_with(path_base_name(mapping->path), HEAP_SHIM_NAME))
        tracked_process_abandon(process, (unsigned)pages);
    if (process->tracking == TRACKING_PENDING && mapping->protection & PROT_EXEC)
        follow_start(process, space, mapping);
    heap_follow_mapping(&process->heap, mapping, heap_merge_next_block_id(tracker->merge));
}

static void follow_fork(struct heap_tracker *tracker, struct tracked_process *child,
                        const struct record *record)
{
    if (record->task.is_preexisting || record->task.parent_pid == record->pid)
        return;
    const struct tracked_process *parent =
        heap_merge_process(tracker->merge, record->task.parent_pid);
    end_program(tracker, child);
    heap_copy(&child->heap, &parent->heap);
    child->tracking = parent->tracking;
    child->cause = parent->cause;
}

static bool is_of_a_process(const struct record *record)
{
    return record->kind != RECORD_LOST && record->kind != RECORD_THROTTLE &&
           record->kind != RECORD_CGROUP &&
           !(record->kind == RECORD_MMAP && record->mapping.is_kernel);
}

void heap_tracker_advance_to(struct heap_tracker *tracker, struct machine *machine,
                             const struct record *record)
{
    if (!tracker || !is_of_a_process(record))
        return;
    heap_merge_advance(tracker->merge, record->time);
    struct tracked_process *process = heap_merge_process(tracker->merge, record->pid);
    if (process->thread_pointer && machine_has_thread(machine, record->pid, record->pid))
        machine_thread(machine, record->pid, record->pid)->thread_pointer = process->thread_pointer;
    process->thread_pointer = 0;
}

void heap_tracker_process_record(struct heap_tracker *tracker, struct machine *machine,
                                 struct record *record)
{
    if (!tracker || !is_of_a_process(record))
        return;
    struct tracked_process *process = heap_merge_process(tracker->merge, record->pid);
    const struct thread *thread = machine_thread(machine, record->pid, record->tid);
    if (record->kind == RECORD_SAMPLE) {
        name_program(process, thread);
        note_go_program(process, thread);
        heap_attach_block(&process->heap, &thread->process->space, &record->sample,
                          tracker->callers);
    } else if (record->kind == RECORD_MMAP) {
        if (record->pid == tracker->command_pid)
            name_program(process, thread);
        follow_mapping(tracker, process, &thread->process->space, &record->mapping);
    } else if (record->kind == RECORD_FORK) {
        follow_fork(tracker, process, record);
    } else if (record->kind == RECORD_COMM && record->comm.is_exec) {
        end_program(tracker, process);
        process->tracking = process->tracking ? TRACKING_PENDING : TRACKING_NOT_OURS;
        process->cause = 0;
    } else if (record->kind == RECORD_EXIT && !thread->process->thread_count) {
        end_program(tracker, process);
    }
}

/* What the kernel stamped before the previous pass began has been passed on by now. */
void heap_tracker_end_round(struct heap_tracker *tracker, uint64_t started_ns)
{
    if (!tracker)
        return;
    heap_merge_advance(tracker->merge, tracker->last_round_ns);
    tracker->last_round_ns = started_ns;
}

static void tell_of_waits(const struct heap_tracker *tracker)
{
    uint64_t waited_ns = heap_rings_waited_ns(tracker->rings);
    if (waited_ns >= SHORTEST_WAIT_TO_TELL_NS &&
        (double)waited_ns > COSTLY_SHARE * (double)(clock_now_ns() - tracker->started_ns))
        notice("threads waited %.2f s for heap tracking to keep up; --heap-min-size BYTES passes "
               "over small blocks, and --no-heap over all",
               (double)waited_ns / (double)NS_PER_SECOND);
}

void heap_tracker_summarize(struct heap_tracker *tracker)
{
    if (!tracker)
        return;
    struct tracked_process *process = NULL;
    for (size_t i = 0; (process = heap_merge_process_at(tracker->merge, i)); i++)
        end_program(tracker, process);
    /* A setuid command has no samples to be named by, as the kernel stops following it. */
    heap_merge_advance(tracker->merge, clock_now_ns());
    if (!heap_merge_any_shim_started(tracker->merge) && !tracker->untracked.has_any)
        untracked_add(&tracker->untracked, UNTRACKED_NOT_PRELOADED, tracker->command_name);
    untracked_tell(&tracker->untracked, tracker->notes);
    if (heap_rings_have_run_out(tracker->rings))
        notes_warn(tracker->notes,
                   "more threads allocated at once than the %d rings that report allocations, so "
                   "some waited for one",
                   HEAP_RING_COUNT);
    if (!tracker->is_quiet)
        tell_of_waits(tracker);
}
