#include "replay/replay.h"

#include "auxtrace/auxtrace.h"
#include "perfdata/reader.h"
#include "perfdata/trailer.h"
#include "recover/completer.h"
#include "replay/event_stats.h"
#include "replay/program_name.h"
#include "replay/progress.h"
#include "tracepoint/decoder.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SAMPLES_BETWEEN_UPDATES 64

/** What outlasts each recording. */
struct run {
    struct replay_options *options;
    struct names *names;
    struct sample_sink sink;
    struct overview *overview;
    struct event_stats *stats;
    struct progress progress;
    uint64_t samples;
};

/** One recording being read, and its stages in the order that a sample passes them. */
struct replay {
    struct run *run;
    struct recording_overview *summary; /* the last of the overview's */
    struct utsname this_machine;
    struct catalog *catalog;
    struct reader *reader;
    struct auxtrace *trace;
    struct notes trace_notes;
    struct machine *machine;
    struct completer *completer;
    struct resolver *resolver;
    struct trace_decoder *traces;
    struct program_name program;
    const struct thread *last_sampled; /* NULL at first */
    size_t next_write;                 /* among the recording's watched writes */
};

void replay_options_clear(struct replay_options *options)
{
    vec_clear(&options->paths);
    vec_clear(&options->wrappers.all);
    filter_clear(&options->filter);
}

static void replay_clear(struct replay *replay)
{
    auxtrace_free(replay->trace);
    notes_clear(&replay->trace_notes);
    trace_decoder_free(replay->traces);
    resolver_free(replay->resolver);
    completer_free(replay->completer);
    machine_free(replay->machine);
    catalog_free(replay->catalog);
    reader_free(replay->reader);
}

static uint64_t cost_of(const struct replay_options *options, const struct sample *sample)
{
    if (!options->cost_is_weight)
        return sample_cost(sample);
    return sample->evsel->measures_latency ? sample_latency(sample) : 1;
}

static void show_progress(const struct replay *replay)
{
    struct run *run = replay->run;
    double files =
        (double)run->overview->recordings.count - 1 + reader_fraction_read(replay->reader);
    progress_update(&run->progress, run->samples, files / (double)run->options->paths.count);
}

static void count_sample(struct replay *replay, const struct sample *sample)
{
    struct recording_overview *summary = replay->summary;
    summary->samples++;
    if (++replay->run->samples % SAMPLES_BETWEEN_UPDATES == 0 && replay->run->progress.is_wanted)
        show_progress(replay);
    if (!summary->start_ns)
        summary->start_ns = sample->time;
    uint64_t time_ns = sample->time - MIN(sample->time, summary->start_ns);
    summary->duration_ns = MAX(summary->duration_ns, time_ns);
}

/* Counts what it leaves out. */
static bool event_keeps(struct event_overview *event, const struct resolved_sample *resolved)
{
    struct estimate estimate = sample_estimate(resolved->sample);
    event->has_estimates |= resolved->sample->estimate != NULL;
    event->has_estimated_latency |= estimate.method != LATENCY_UNKNOWN;
    if (!resolved->sample->evsel->keeps_estimated_misses || estimate.level >= NEAREST_L3_MISS)
        return true;
    if (estimate.level)
        event->hit_cost += resolved->cost;
    else if (resolved->sample->access.status != ACCESS_NONE)
        event->unknown_level_cost += resolved->cost;
    return false;
}

static void resolve(const struct replay *replay, const struct thread *thread,
                    const struct sample *sample, uint32_t event_index, struct resolved_sample *out)
{
    const struct run *run = replay->run;
    const struct event_overview *event = &run->overview->events.items[event_index];
    resolved_sample_init(out, replay->resolver, thread, sample);
    out->recording = replay->summary->name;
    out->recording_index = (uint32_t)run->overview->recordings.count - 1;
    out->traces = replay->traces;
    out->event = event->name;
    out->cgroup = machine_cgroup(replay->machine, sample->cgroup);
    out->topology = &reader_recording(replay->reader)->topology;
    out->event_index = event_index;
    out->cost_unit = event->cost_unit;
    out->cost = 0;
    out->number = run->samples;
    out->recording_has_estimates = reader_recording(replay->reader)->estimates.all.count;
    out->time_ns = sample->time - MIN(sample->time, replay->summary->start_ns);
}

/* Every sample of every file passes here. */
static struct error *process_sample(struct replay *replay, struct sample *sample)
{
    struct run *run = replay->run;
    uint32_t event_index = event_stats_event_of(run->stats, sample->evsel);
    if (event_index == NO_EVENT)
        return NULL;
    struct event_overview *event = &run->overview->events.items[event_index];
    uint64_t cost = cost_of(run->options, sample);
    count_sample(replay, sample);

    struct thread *thread = machine_thread(replay->machine, sample->pid, sample->tid);
    replay->last_sampled = thread;
    completer_run(replay->completer, thread, sample);
    thread_note_calls(thread, &sample->calls);
    sample->estimate = estimates_find(&reader_recording(replay->reader)->estimates, sample);

    struct resolved_sample resolved;
    resolve(replay, thread, sample, event_index, &resolved);
    resolved.cost = cost;
    /* A spin-wait's time says nothing of how slow its memory is. */
    if (sample->estimate && resolved_is_spinning(&resolved))
        sample->estimate = NULL;

    amount_add_sample(&event->all, &resolved);
    event->examined += sample->access.status != ACCESS_UNEXAMINED;
    event->shim_cost += resolved_is_in_shim(&resolved) ? cost : 0;
    if (!event_keeps(event, &resolved) || !filter_keeps(&run->options->filter, &resolved))
        return NULL;
    amount_add_sample(&event->kept, &resolved);
    executions_add(&event->executions, executions_of_sample(sample));
    return run->sink.accept(run->sink.context, &resolved);
}

/* It is named and filtered as a sample is, but counts in no total. */
static void process_write(struct replay *replay, const struct watched_write *write)
{
    struct run *run = replay->run;
    struct sample sample;
    if (!replay->summary->samples ||
        !watched_write_to_sample(reader_recording(replay->reader), write, &sample))
        return;
    uint32_t event_index = event_stats_event_of(run->stats, sample.evsel);
    if (event_index == NO_EVENT)
        return;
    struct thread *thread = machine_thread(replay->machine, sample.pid, sample.tid);
    completer_run(replay->completer, thread, &sample);
    struct resolved_sample resolved;
    resolve(replay, thread, &sample, event_index, &resolved);
    if (filter_keeps(&run->options->filter, &resolved))
        run->sink.accept_write(run->sink.context, &resolved, write);
}

static void process_writes_up_to(struct replay *replay, uint64_t time)
{
    const struct watched_writes *writes = &reader_recording(replay->reader)->watched_writes;
    for (; replay->next_write < writes->all.count &&
           writes->all.items[replay->next_write].time <= time;
         replay->next_write++)
        process_write(replay, &writes->all.items[replay->next_write]);
}

/* A trace cannot be followed without the vDSO, and a piped recording does not identify that. */
static bool is_own_vdso(const struct replay *replay, const struct mmap_record *mapping)
{
    const char *release = reader_recording(replay->reader)->os_release;
    return reader_aux_data(replay->reader)->has_trace && strcmp(mapping->path, VDSO_NAME) == 0 &&
           mapping->start > UINT32_MAX && mapping->host != HOST_OTHER &&
           (!release || strcmp(release, replay->this_machine.release) == 0);
}

/* perf lists build ids in the file's header, and not in the records of mappings. */
static void identify_mapping(const struct replay *replay, struct mmap_record *mapping)
{
    const struct recording *recording = reader_recording(replay->reader);
    const struct file_identity *listed = recording_build_id(recording, mapping->path);
    if (listed)
        mapping->identity = *listed;
    if (!recording->hostname)
        mapping->host = HOST_UNKNOWN;
    else if (strcmp(recording->hostname, replay->this_machine.nodename) != 0)
        mapping->host = HOST_OTHER;
    OWNED(elf_file) *vdso = !listed && is_own_vdso(replay, mapping) ? own_vdso() : NULL;
    if (vdso)
        mapping->identity = elf_file_identity(vdso);
}

static struct error *process_record(void *context, struct record *record)
{
    struct replay *replay = context;
    if (replay->run->sink.accept_write)
        process_writes_up_to(replay, record->time);
    if (record->kind == RECORD_SAMPLE)
        return process_sample(replay, &record->sample);
    if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE) {
        event_stats_add_loss(replay->run->stats, record);
        return NULL;
    }
    if (record->kind == RECORD_MMAP && !(record->mapping.protection & PROT_EXEC))
        replay->run->overview->has_data_mappings = true;
    if (record->kind == RECORD_MMAP && record->mapping.identity.kind == IDENTITY_NONE)
        identify_mapping(replay, &record->mapping);
    if (record->kind == RECORD_COMM)
        program_name_follow(&replay->program, reader_recording(replay->reader), record,
                            replay->run->names);
    if (record->kind == RECORD_MMAP)
        store_pin(catalog_store(replay->catalog), &record->mapping.identity);
    machine_apply(replay->machine, record);
    return NULL;
}

/* The samples that are made of a trace join the file's own records here. */
static struct error *merge_record(void *context, struct record *record)
{
    struct replay *replay = context;
    TRY(auxtrace_advance(replay->trace, record));
    return process_record(replay, record);
}

/** A pass that goes ahead of a replay, with its own threads and mappings. */
struct preview {
    struct replay *replay;
    struct machine *machine;
    struct completer *completer;
};

static struct error *preview_record(void *context, struct record *record)
{
    struct preview *preview = context;
    struct sample *sample = &record->sample;
    if (record->kind == RECORD_MMAP && record->mapping.identity.kind == IDENTITY_NONE)
        identify_mapping(preview->replay, &record->mapping);
    if (record->kind != RECORD_SAMPLE &&
        !(record->kind == RECORD_MMAP && record->mapping.is_kernel))
        machine_apply(preview->machine, record);
    if (record->kind != RECORD_SAMPLE || !sample->block.id || !sample->is_complete)
        return NULL;
    struct thread *thread = machine_thread(preview->machine, sample->pid, sample->tid);
    completer_run(preview->completer, thread, sample);
    struct resolved_sample resolved;
    resolved_sample_init(&resolved, preview->replay->resolver, thread, sample);
    resolved_vote(&resolved);
    return NULL;
}

static void run_preview(void *context)
{
    struct replay *replay = context;
    OWNED(machine) *machine = machine_new(replay->catalog, replay->run->names);
    struct preview preview = {replay, machine, completer_new(false)};
    /* The replay will meet the same failure, and report it. */
    error_free(
        reader_preview(replay->reader, (struct record_sink){preview_record, &preview, NULL}));
    completer_free(preview.completer);
}

/* Each stage has a cache by instruction, too large for the CPU's in a large program. The sample is
 * taken to be from the same process as the last one; a wrong guess costs only time. */
static void prefetch(void *context, uint64_t ip)
{
    const struct replay *replay = context;
    const struct thread *thread = replay->last_sampled;
    const struct image *image = thread ? address_space_image(&thread->process->space, ip) : NULL;
    if (!image)
        return;
    struct code_place place = {image->binary, ip - image->bias};
    completer_prefetch(replay->completer, place);
    resolver_prefetch(replay->resolver, place);
}

static void describe_recording(struct recording_overview *summary,
                               const struct recording *recording, struct names *names)
{
    SCOPED(buffer) command = {0};
    VEC_FOR(word, &recording->command)
        buffer_printf(&command, "%s%s", command.size ? " " : "", *word);
    summary->command = command.size ? names_intern(names, buffer_text(&command)) : NULL;
    summary->hostname = names_intern(names, recording->hostname);
    summary->arch = names_intern(names, recording->arch);
    summary->os_release = names_intern(names, recording->os_release);
    summary->cpu = names_intern(names, recording->cpu_description);
}

static void take_notes(struct run *run, const char *name, const struct notes *notes)
{
    VEC_FOR(note, &notes->all) {
        vec_push(&run->overview->notes.all,
                 (struct recording_note){name, names_intern(run->names, *note)});
        if (run->options->heading == HEADING_NONE)
            warning("%s: %s", name, *note);
    }
}

static void start_stages(struct replay *replay)
{
    struct replay_options *options = replay->run->options;
    struct names *names = replay->run->names;
    uname(&replay->this_machine);
    replay->catalog = catalog_new(
        &(struct catalog_options){.symfs = options->symfs,
                                  .is_from_memprof =
                                      reader_recording(replay->reader)->format_version != 0,
                                  .recorded = reader_times(replay->reader),
                                  .kernel_files = options->kernel_files,
                                  .archive = reader_archive(replay->reader),
                                  .copy = options->copy,
                                  .symbols = &reader_recording(replay->reader)->symbols,
                                  .jit_maps = &reader_recording(replay->reader)->jit_maps},
        names);
    /* The recording may be a copy, or have been moved since the store last saw it. */
    if (reader_recording(replay->reader)->format_version && reader_file(replay->reader) >= 0)
        store_serve(catalog_store(replay->catalog), reader_file(replay->reader));
    replay->machine = machine_new(replay->catalog, names);
    replay->trace =
        auxtrace_new(&(struct aux_session){.recording = reader_recording(replay->reader),
                                           .path = replay->summary->name,
                                           .data = reader_aux_data(replay->reader),
                                           .itrace = options->itrace,
                                           .machine = replay->machine,
                                           .catalog = replay->catalog,
                                           .sink = {process_record, replay, NULL},
                                           .notes = &replay->trace_notes,
                                           .gaps = &replay->summary->trace_gaps});
    replay->completer = completer_new(false);
    replay->resolver =
        resolver_new(names, replay->catalog, &reader_recording(replay->reader)->sightings,
                     &options->stacks, &options->wrappers);
    replay->traces =
        trace_decoder_new(reader_recording(replay->reader), catalog_kernel(replay->catalog));
    resolver_set_preview(replay->resolver, (struct recording_preview){run_preview, replay});
}

static struct error *replay_one(struct run *run, const char *path)
{
    SCOPED(replay) replay = {.run = run};
    TRY(reader_open(path, run->options->copy, &replay.reader));
    const struct recording *recording = reader_recording(replay.reader);
    vec_push(&run->overview->recordings,
             (struct recording_overview){.name = names_intern(run->names, path)});
    replay.summary = vec_last(&run->overview->recordings);
    /* Before the samples, as whoever reads those may not wait for the end. */
    take_notes(run, replay.summary->name, &recording->notes);
    start_stages(&replay);

    event_stats_begin(run->stats, recording);
    TRY(reader_run(replay.reader, (struct record_sink){merge_record, &replay, prefetch}));
    TRY(auxtrace_finish(replay.trace));
    take_notes(run, replay.summary->name, &replay.trace_notes);
    store_save_pins(catalog_store(replay.catalog));
    event_stats_end(run->stats, replay.summary->name);
    describe_recording(replay.summary, recording, run->names);
    if (run->options->hides_arguments)
        replay.summary->command = program_name_get(&replay.program, recording, run->names);
    struct ended_recording ended = resolver_end(replay.resolver, replay.catalog);
    if (run->sink.end_recording)
        run->sink.end_recording(run->sink.context, &ended);
    return NULL;
}

static void run_clear(struct run *run)
{
    progress_clear(&run->progress);
    event_stats_free(run->stats);
}

static struct error *choose_default_path(struct replay_options *options)
{
    static const char *const paths[] = {"memprof.data", "perf.data"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (access(paths[i], F_OK) == 0) {
            vec_push(&options->paths, paths[i]);
            return NULL;
        }
    }
    return error_new("there is no memprof.data or perf.data here; make one with `memprof rec CMD`, "
                     "or name a file with -i");
}

static void explain_empty_filter(const struct run *run)
{
    SCOPED(buffer) why = {0};
    filter_explain_emptiness(&run->options->filter, &why);
    if (!why.size)
        return;
    run->overview->why_none_kept = names_intern(run->names, buffer_text(&why));
    if (run->options->heading != HEADING_TEXT)
        warning("the filters keep no samples. %s", buffer_text(&why));
}

struct error *replay_run(struct replay_options *options, struct names *names,
                         struct sample_sink sink, struct overview *overview)
{
    if (!options->paths.count)
        TRY(choose_default_path(options));
    overview->is_filtered = filter_is_active(&options->filter);
    overview->cost_is_weight = options->cost_is_weight;
    SCOPED(run) run = {.options = options, .names = names, .sink = sink, .overview = overview};
    run.stats = event_stats_new(overview, names);
    run.progress = progress_start(!options->hides_progress);
    filter_begin(&options->filter);
    VEC_FOR(path, &options->paths)
        TRY(replay_one(&run, *path));
    explain_empty_filter(&run);
    return NULL;
}
