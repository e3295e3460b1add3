#include "pipeline/replay.h"

#include "complete/completer.h"
#include "perfdata/reader.h"
#include "pipeline/tally.h"
#include "present/progress.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SAMPLES_BETWEEN_UPDATES 64

/** One recording being read. */
struct replay {
    struct replay_options *options;
    struct names *names;
    struct naming_sink sink;
    struct overview *overview;
    struct tally *tally;
    struct utsname this_machine;
    struct progress *progress;

    const struct reader *reader;
    const struct recording *recording;
    struct recording_overview *summary;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct resolver *resolver;
    const struct thread *latest_thread; /* to be sampled; NULL at first */
};

void replay_options_clear(struct replay_options *options)
{
    vec_clear(&options->paths);
    vec_clear(&options->wrappers.all);
    filter_clear(&options->filter);
}

static void replay_clear(struct replay *replay)
{
    resolver_free(replay->resolver);
    completer_free(replay->completer);
    machine_free(replay->machine);
    catalog_free(replay->catalog);
}

static uint64_t cost_of(const struct replay *replay, const struct sample *sample)
{
    if (!replay->overview->cost_is_weight)
        return sample_cost(sample);
    return sample->sampler->measures_latency ? sample_latency(sample) : 1;
}

static void show_progress(const struct replay *replay)
{
    uint64_t samples = 0;
    VEC_FOR(recording, &replay->overview->recordings)
        samples += recording->samples;
    double files =
        (double)replay->overview->recordings.count - 1 + reader_fraction_read(replay->reader);
    progress_update(replay->progress, samples, files / (double)replay->options->paths.count);
}

static struct error *take_sample(struct replay *replay, struct sample *sample)
{
    uint32_t event_index = tally_event_of(replay->tally, sample->sampler);
    if (event_index == NO_EVENT)
        return NULL;
    struct recording_overview *summary = replay->summary;
    if (++summary->samples % SAMPLES_BETWEEN_UPDATES == 0 && replay->progress->is_wanted)
        show_progress(replay);
    if (!summary->start_ns)
        summary->start_ns = sample->time;
    struct thread *thread = machine_thread(replay->machine, sample->pid, sample->tid);
    completer_run(replay->completer, thread, sample);
    if (thread_note_calls(thread, &sample->calls))
        findings_outdate(resolver_findings(replay->resolver));
    replay->latest_thread = thread;

    struct event_overview *event = &replay->overview->events.items[event_index];
    struct naming naming;
    naming_start(&naming, replay->resolver, thread, sample);
    naming.recording = summary->name;
    naming.recording_index = (uint32_t)replay->overview->recordings.count - 1;
    naming.event = event->name;
    naming.event_index = event_index;
    naming.cost_unit = event->cost_unit;
    naming.time_ns = sample->time - MIN(sample->time, summary->start_ns);
    naming.cost = cost_of(replay, sample);

    summary->duration_ns = MAX(summary->duration_ns, naming.time_ns);
    amount_add(&event->all, naming.cost);
    event->examined += sample->access.status != ACCESS_UNEXAMINED;
    event->shim_cost += naming_is_in_shim(&naming) ? naming.cost : 0;
    if (!filter_keeps(&replay->options->filter, &naming))
        return NULL;
    amount_add(&event->kept, naming.cost);
    return replay->sink.accept(replay->sink.context, &naming);
}

static void identify_mapping(const struct replay *replay, struct mapping_event *mapping)
{
    const struct file_identity *listed = recording_build_id(replay->recording, mapping->path);
    const char *host = replay->recording->hostname;
    if (listed)
        mapping->identity = *listed;
    if (!host)
        mapping->host = HOST_UNKNOWN;
    else if (strcmp(host, replay->this_machine.nodename) != 0)
        mapping->host = HOST_OTHER;
}

static struct error *take_event(void *context, struct event *event)
{
    struct replay *replay = context;
    if (event->kind == EVENT_SAMPLE)
        return take_sample(replay, &event->sample);
    if (event->kind == EVENT_LOST || event->kind == EVENT_THROTTLE) {
        tally_add_loss(replay->tally, event);
        return NULL;
    }
    if (event->kind == EVENT_MAPPING && !(event->mapping.protection & PROT_EXEC))
        replay->overview->has_data_mappings = true;
    if (event->kind == EVENT_MAPPING && event->mapping.identity.kind == IDENTITY_NONE)
        identify_mapping(replay, &event->mapping);
    machine_apply(replay->machine, event);
    findings_outdate(resolver_findings(replay->resolver));
    return NULL;
}

static void expect_sample(void *context, const struct sample_place *place)
{
    struct replay *replay = context;
    if (replay->latest_thread)
        completer_expect(replay->completer, replay->latest_thread, place->ip);
    findings_expect(resolver_findings(replay->resolver), place);
}

static void describe_recording(struct replay *replay)
{
    const struct recording *recording = replay->recording;
    struct recording_overview *summary = replay->summary;
    SCOPED(buffer) command = {0};
    VEC_FOR(word, &recording->command)
        buffer_printf(&command, "%s%s", command.size ? " " : "", *word);
    summary->command = command.size ? names_intern(replay->names, buffer_text(&command)) : NULL;
    summary->hostname = names_intern(replay->names, recording->hostname);
    summary->arch = names_intern(replay->names, recording->arch);
    summary->os_release = names_intern(replay->names, recording->os_release);
    summary->cpu = names_intern(replay->names, recording->cpu_description);
}

static struct error *replay_one(const struct replay *common, const char *path)
{
    OWNED(reader) *reader = NULL;
    TRY(reader_open(path, &reader));
    SCOPED(replay) replay = *common;
    vec_push(&replay.overview->recordings,
             (struct recording_overview){.name = names_intern(replay.names, path)});
    replay.summary = vec_last(&replay.overview->recordings);
    replay.reader = reader;
    replay.recording = reader_recording(reader);
    replay.catalog =
        catalog_new(&(struct catalog_options){.symfs = replay.options->symfs,
                                              .recorded = reader_modified(reader),
                                              .kernel_files = replay.options->kernel_files},
                    replay.names);
    replay.machine = machine_new(replay.catalog, replay.names);
    replay.completer = completer_new(false);
    replay.resolver = resolver_new(replay.names, catalog_kernel(replay.catalog),
                                   &replay.options->stacks, &replay.options->wrappers);

    tally_begin(replay.tally, replay.recording);
    reader_foretell(reader, (struct forecast_sink){expect_sample, &replay});
    TRY(reader_run(reader, (struct event_sink){take_event, &replay}));
    tally_end(replay.tally, replay.summary->name);
    describe_recording(&replay);
    struct ended_recording ended = resolver_end(replay.resolver, replay.catalog);
    if (replay.sink.end_recording)
        replay.sink.end_recording(replay.sink.context, &ended);
    return NULL;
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

struct error *replay_run(struct replay_options *options, struct names *names,
                         struct naming_sink sink, struct overview *overview)
{
    if (!options->paths.count)
        TRY(choose_default_path(options));
    overview->is_filtered = filter_is_active(&options->filter);
    overview->cost_is_weight = options->cost_is_weight;
    OWNED(tally) *tally = tally_new(overview, names);
    SCOPED(progress) progress = progress_start(!options->hides_progress);
    struct replay common = {options, names, sink, overview, .tally = tally, .progress = &progress};
    uname(&common.this_machine);
    VEC_FOR(path, &options->paths)
        TRY(replay_one(&common, *path));
    return NULL;
}
