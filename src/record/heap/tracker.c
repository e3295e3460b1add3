#include "record/heap/tracker.h"

#include "base/clock.h"
#include "base/text.h"
#include "record/heap/merge.h"
#include "record/heap/preload.h"

#define BUSY_PASS_NS (2 * NS_PER_MS)
#define COSTLY_SHARE 0.05
#define SHORTEST_WAIT_TO_TELL_NS (50 * NS_PER_MS)
#define MOST_NAMES_TO_LIST 3

struct heap_tracker {
    struct heap_rings *rings;
    struct heap_merge *merge;
    struct notes *notes;
    const char *command_name;
    bool is_quiet;
    uint64_t started_ns, last_round_ns;
    VEC(const char *) untracked[TRACKING_ABANDONED + 1]; /* programs, by how they ended up */
    uint64_t callers[HEAP_MAX_CALLERS];
};

static struct error *prepare(struct heap_tracker *tracker, const struct record_options *options)
{
    TRY(heap_rings_open(options->heap_min_size, &tracker->rings));
    tracker->merge = heap_merge_new(tracker->rings);
    return heap_preload(tracker->rings);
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
    for (size_t i = 0; i < COUNT_OF(tracker->untracked); i++)
        vec_clear(&tracker->untracked[i]);
    free(tracker);
}

struct error *heap_tracker_start(struct heap_tracker *tracker, uint32_t workload_pid)
{
    if (!tracker)
        return NULL;
    tracker->started_ns = clock_now_ns();
    heap_merge_process(tracker->merge, workload_pid)->tracking = TRACKING_ON;
    return heap_rings_start(tracker->rings);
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
    const char *name = TAKE(process->sampled_name);
    __auto_type names = &tracker->untracked[process->tracking];
    VEC_FOR(known, names)
        name = *known == name ? NULL : name;
    if (name && names->count <= MOST_NAMES_TO_LIST)
        vec_push(names, name);
    heap_clear(&process->heap);
}

static void follow_sample(struct heap_tracker *tracker, struct tracked_process *process,
                          const struct thread *thread, struct sample *sample)
{
    const struct address_space *space = &thread->process->space;
    const struct image *program = address_space_main_image(space);
    if (!process->sampled_name || process->tracking == TRACKING_PENDING)
        process->sampled_name = program ? program->binary->name : thread->comm;
    heap_attach_block(&process->heap, space, sample, tracker->callers);
}

static bool is_giving_up(const struct mmap_record *mapping)
{
    return mapping->file_offset == offsetof(struct heap_segment, gave_up_page) &&
           !mapping->protection && text_starts_with(mapping->path, "/SYSV");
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
}

static bool is_of_a_process(const struct record *record)
{
    return record->kind != RECORD_LOST && record->kind != RECORD_THROTTLE &&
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
        follow_sample(tracker, process, thread, &record->sample);
    } else if (record->kind == RECORD_MMAP && is_giving_up(&record->mapping)) {
        heap_forget_blocks(&process->heap);
        process->tracking = TRACKING_ABANDONED;
    } else if (record->kind == RECORD_MMAP) {
        heap_follow_mapping(&process->heap, &record->mapping,
                            heap_merge_next_block_id(tracker->merge));
    } else if (record->kind == RECORD_FORK) {
        follow_fork(tracker, process, record);
    } else if (record->kind == RECORD_COMM && record->comm.is_exec) {
        end_program(tracker, process);
        process->tracking = process->tracking ? TRACKING_PENDING : TRACKING_NOT_OURS;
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

static void tell_of_untracked(const struct heap_tracker *tracker, enum heap_tracking tracking,
                              const char *cause)
{
    SCOPED(buffer) list = {0};
    for (size_t i = 0; i < tracker->untracked[tracking].count; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "",
                      i < MOST_NAMES_TO_LIST ? tracker->untracked[tracking].items[i] : "...");
    if (list.size)
        notes_warn(tracker->notes, "the heap is untracked in %s: %s", buffer_text(&list), cause);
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
    if (!heap_merge_any_shim_started(tracker->merge) && !tracker->untracked[TRACKING_PENDING].count)
        vec_push(&tracker->untracked[TRACKING_PENDING], tracker->command_name);
    tell_of_untracked(tracker, TRACKING_PENDING,
                      "static and setuid programs, and those started without memprof's LD_PRELOAD, "
                      "do not load the shim");
    tell_of_untracked(tracker, TRACKING_BYPASSED, "a malloc of its own is linked in");
    tell_of_untracked(tracker, TRACKING_ABANDONED,
                      "it was in another pid namespace, or the recorder had no room for it");
    if (!tracker->is_quiet)
        tell_of_waits(tracker);
}
