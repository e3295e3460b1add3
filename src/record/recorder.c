#include "record/recorder.h"

#include "base/clock.h"
#include "present/readable.h"
#include "record/drain.h"
#include "record/events/plan_text.h"
#include "record/refusal.h"
#include "record/source_probe.h"
#include "record/workload.h"
#include "record/writer_thread.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#define NEVER UINT64_MAX
/* After Ctrl-C, how long a workload that is still running is sampled on. */
#define GRACE_NS NS_PER_SECOND
/* How often /proc is asked whether the processes of -p still run. */
#define TARGET_CHECK_NS (50 * NS_PER_MS)
/* Children that end with their parent, as the rest of a pipeline does, get this long to do so. */
#define CHILD_GRACE_NS (100 * NS_PER_MS)
#define CHILD_CHECK_MS 2
/* For the files that the recorder's threads have open at one time, beside the events. */
#define SPARE_DESCRIPTORS 8

/* In the order of their making. */
struct session {
    const struct record_options *options;
    struct workload *workload;       /* borrowed */
    struct heap_tracker *heap;       /* likewise */
    struct notes *notes;             /* likewise */
    struct children *children;       /* likewise */
    struct output_file *output_file; /* likewise */
    struct held_files *held;         /* likewise */
    struct plan plan;
    struct evlist *evlist;
    struct queue *queue;
    struct drain *drain;
    struct writer_thread *writer;
};

static void session_clear(struct session *session)
{
    writer_thread_free(session->writer);
    drain_free(session->drain);
    queue_free(session->queue);
    evlist_free(session->evlist);
    plan_clear(&session->plan);
}

/* Each CPU takes a descriptor for each event. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* To run out later would lose a binary, and its names with it. */
static struct error *require_spare_descriptors(void)
{
    int spare[SPARE_DESCRIPTORS], count = 0;
    while (count < SPARE_DESCRIPTORS && (spare[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(spare[i]);
    return count < SPARE_DESCRIPTORS ? refusal_for_descriptors() : NULL;
}

static struct error *session_start(struct session *session)
{
    const struct record_options *options = session->options;
    TRY(plan_make(options, source_probe, &session->plan));
    TRY(evlist_open(&session->plan, &options->targets, session->workload->pid, &session->evlist));
    TRY(require_spare_descriptors());
    session->queue = queue_new();
    session->drain = drain_new(session->evlist, session->queue, session->children, session->held,
                               session->workload->signal_fd);
    TRY(heap_tracker_start(session->heap, (uint32_t)session->workload->pid, session->held));
    TRY(writer_thread_start(options, session->evlist, session->output_file, session->queue,
                            session->heap, session->notes, session->held, &session->writer));
    if (!options->delay_ns && !session->evlist->starts_at_exec)
        evlist_start(session->evlist);
    TRY(workload_start(session->workload));
    output_file_put_in_place(session->output_file);
    return NULL;
}

static void announce(const struct session *session)
{
    const struct record_options *options = session->options;
    plan_announce(&session->plan, options->is_quiet);
    if (!options->is_quiet && !options->command && !options->duration_ns)
        notice("Ctrl-C ends the recording");
}

static bool samples_command(const struct record_options *options)
{
    return options->command && !options->targets.processes.ids.count;
}

static void sample_last_children(struct session *session, uint64_t end)
{
    for (uint64_t now = clock_now_ns(); now < end; now = clock_now_ns()) {
        size_t known_forks = session->children->forks.count;
        bool is_any_running = children_any_running(session->children);
        if (is_any_running)
            drain_wait(session->drain, now + CHILD_CHECK_MS * NS_PER_MS);
        /* One that has just ended may have forked first. */
        drain_pass(session->drain);
        if (!is_any_running && session->children->forks.count == known_forks)
            return;
    }
}

static void session_sample(struct session *session)
{
    const struct record_options *options = session->options;
    struct workload *workload = session->workload;
    uint64_t now = clock_now_ns();
    uint64_t start = options->delay_ns ? now + options->delay_ns : NEVER;
    uint64_t time_up =
        options->duration_ns ? now + options->delay_ns + options->duration_ns : NEVER;
    uint64_t end = time_up, next_check = now;
    while (now < end && !(options->command && workload->has_ended) &&
           !writer_thread_has_failed(session->writer)) {
        drain_wait(session->drain, MIN(MIN(start, end), heap_tracker_deadline_ns(session->heap)));
        drain_pass(session->drain);
        workload_follow(workload);
        now = clock_now_ns();
        if (now >= start) {
            evlist_start(session->evlist);
            start = NEVER;
        }
        if (workload->stop_count)
            end = MIN(end, options->command ? now + GRACE_NS : now);
        if (now >= next_check) {
            next_check = now + TARGET_CHECK_NS;
            if (targets_have_ended(&options->targets))
                end = time_up = now;
        }
    }
    bool is_command = samples_command(options);
    bool has_ended = is_command ? workload->has_ended : targets_have_ended(&options->targets);
    if (has_ended)
        sample_last_children(session, now + CHILD_GRACE_NS);
    evlist_stop(session->evlist);
    heap_tracker_stop(session->heap);
    drain_pass(session->drain);
    workload_note_death(workload, session->notes);
    if (has_ended)
        children_note_running(session->children, is_command ? "the command" : "the processes of -p",
                              session->notes);
    if (now >= time_up)
        workload_terminate(workload);
}

/* For the events that share rings. The kernel tells of a loss only once it has room again, and then
 * charges all that a ring lost to the next event to write. So only the sums compare. */
static struct error *add_final_losses(struct session *session, size_t first, size_t end)
{
    struct evsel **evsels = session->evlist->recording->evsels.items;
    uint64_t all = 0, told = 0;
    for (size_t i = first; i < end; i++) {
        all += evlist_lost(session->evlist, evsels[i]);
        told += writer_thread_losses(session->writer, evsels[i]);
    }
    uint64_t untold = all - MIN(all, told);
    for (size_t i = first; i < end; i++) {
        uint64_t lost = evlist_lost(session->evlist, evsels[i]);
        uint64_t own =
            MIN(untold, lost - MIN(lost, writer_thread_losses(session->writer, evsels[i])));
        untold -= own;
        TRY(writer_thread_add_losses(session->writer, evsels[i],
                                     own + drain_dropped(session->drain, evsels[i])));
    }
    return NULL;
}

static struct error *session_finish(struct session *session, struct recorder_totals *totals)
{
    TRY(writer_thread_join(session->writer));
    size_t sideband = session->plan.events.count - 1;
    TRY(add_final_losses(session, 0, sideband));
    TRY(add_final_losses(session, sideband, sideband + 1));
    VEC_FOR(evsel, &session->evlist->recording->evsels) {
        double running = evlist_running(session->evlist, *evsel);
        writer_thread_set_running(session->writer, *evsel, running);
        if (running < 1)
            notes_warn(session->notes,
                       "%s held a counter for %.0f%% of the time, %s; its costs are scaled up, and "
                       "are estimates",
                       (*evsel)->name, 100 * running,
                       (*evsel)->source->aux
                           ? "being off while its buffer was full or being emptied"
                           : "taking turns with other events");
    }
    drain_tell_of_packets(session->drain, session->notes);
    heap_tracker_summarize(session->heap);
    TRY(writer_thread_finish(session->writer, totals));
    return output_file_find_again(session->output_file);
}

static void warn_of_gaps(const struct recorder_totals *totals)
{
    uint64_t lost = totals->lost_samples;
    if (lost)
        warning("%" PRIu64 " samples (%.1f%%) were lost; sample less often (-F, -c), or give "
                "larger buffers (-m) or smaller stack dumps (--call-graph)",
                lost, 100.0 * (double)lost / (double)(lost + totals->samples));
    if (totals->lost_sideband)
        warning("%" PRIu64 " records of mappings and threads were lost, so names may be missing "
                "or wrong; give larger buffers (-m)",
                totals->lost_sideband);
    if (totals->throttles)
        warning("the kernel throttled sampling %" PRIu64 " times, so costs are too low; sample "
                "less often (-F, -c)",
                totals->throttles);
}

static struct error *record_workload(const struct record_options *options,
                                     struct workload *workload, struct heap_tracker *heap,
                                     struct notes *notes, struct children *children,
                                     struct held_files *held, struct recorder_outcome *outcome)
{
    SCOPED(session)
    session = {options,     workload, heap, notes, children, .output_file = outcome->file,
               .held = held};
    TRY(session_start(&session));
    announce(&session);
    session_sample(&session);
    struct recorder_totals totals = {0};
    OWNED(error) *failure = session_finish(&session, &totals);
    held_files_expire(held, NEVER);
    if (failure) {
        /* Said now, as the command may run for long yet. */
        notice("%s; the recording ends here", failure->message);
        outcome->has_failed = true;
        return NULL;
    }
    warn_of_gaps(&totals);
    if (!options->is_quiet)
        plan_explain_few_samples(&session.plan, totals.samples);
    if (!options->is_quiet)
        notice("wrote %" PRIu64 " sample%s to %s (%s)", totals.samples,
               totals.samples == 1 ? "" : "s", session.output_file->name,
               phrase_cell(FORMAT_BYTES, cell_number(totals.bytes)).text);
    if (totals.samples && session.output_file->target)
        outcome->path = session.output_file->name;
    return NULL;
}

static struct children children_of_sampled(const struct record_options *options,
                                           const struct workload *workload)
{
    struct children children = {0};
    if (samples_command(options))
        vec_push(&children.ancestors, (uint32_t)workload->pid);
    VEC_FOR(pid, &options->targets.processes.ids)
        vec_push(&children.ancestors, (uint32_t)*pid);
    return children;
}

/* For a command that ended after the recording did. These notes are only printed. */
static void tell_of_late_end(const struct record_options *options, const struct workload *workload,
                             struct children *children, struct notes *notes)
{
    workload_note_death(workload, notes);
    if (!samples_command(options))
        return;
    uint64_t end = clock_now_ns() + CHILD_GRACE_NS;
    while (children_any_running(children) && clock_now_ns() < end)
        poll(NULL, 0, CHILD_CHECK_MS);
    children_note_running(children, "the command", notes);
}

struct error *recorder_run(const struct record_options *options, struct recorder_outcome *outcome)
{
    SCOPED(notes) notes = {0};
    OWNED(held_files) *held = held_files_new();
    OWNED(heap_tracker) *heap = heap_tracker_new(options, &notes);
    OWNED(workload) *workload = NULL;
    TRY(workload_fork(options->command, &workload));
    raise_descriptor_limit();
    TRY(output_file_open(options->output, options->command ? workload->pid : getpid(),
                         &outcome->file));
    SCOPED(children) children = children_of_sampled(options, workload);
    TRY(record_workload(options, workload, heap, &notes, &children, held, outcome));
    bool outlasts_recording = !workload->has_ended;
    workload_follow(workload);
    if (!workload->has_ended && workload->stop_count && !options->is_quiet)
        notice("waiting for %s (pid %d); Ctrl-C again leaves it running", options->command[0],
               (int)workload->pid);
    outcome->exit_status = workload_wait(workload);
    if (outlasts_recording && workload->has_ended)
        tell_of_late_end(options, workload, &children, &notes);
    return NULL;
}

void recorder_outcome_clear(struct recorder_outcome *outcome)
{
    output_file_free(outcome->file);
}
