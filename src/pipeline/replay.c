#include "pipeline/replay.h"

#include "complete/completer.h"
#include "perfdata/reader.h"

#include <sys/utsname.h>
#include <unistd.h>

#define NO_EVENT UINT32_MAX

/* A file may give losses both as they happen and as totals at its end. */
struct sampler_state {
    uint32_t event_index;
    uint64_t lost, lost_total;
};

/** One recording being read. */
struct replay {
    struct replay_options *options;
    struct names *names;
    struct naming_sink sink;
    struct overview *overview;

    struct utsname this_machine;
    const struct recording *recording;
    struct recording_overview *summary;
    struct catalog *catalog;
    struct machine *machine;
    struct completer *completer;
    struct resolver *resolver;
    VEC(struct sampler_state) samplers;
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
    vec_clear(&replay->samplers);
}

static bool is_event_taken(const struct replay *replay, uint32_t event_index)
{
    VEC_FOR(state, &replay->samplers) {
        if (state->event_index == event_index)
            return true;
    }
    return false;
}

/* Two events of one recording stay apart even if they have one name. */
static uint32_t event_for(struct replay *replay, const struct sampler *sampler)
{
    struct overview *overview = replay->overview;
    struct event_overview wanted = {.name = names_intern(replay->names, sampler->name),
                                    .source = sampler->source,
                                    .cost_unit = sampler->cost_unit};
    if (overview->cost_is_weight && !sampler->measures_latency)
        wanted.cost_unit = COST_EVENTS;
    for (uint32_t i = 0, namesakes = 1; i < overview->events.count; i++) {
        const struct event_overview *event = &overview->events.items[i];
        if (event->name != wanted.name)
            continue;
        if (event->cost_unit == wanted.cost_unit && !is_event_taken(replay, i))
            return i;
        wanted.name = names_format(replay->names, "%s (%u)", sampler->name, ++namesakes);
    }
    vec_push(&overview->events, wanted);
    return (uint32_t)overview->events.count - 1;
}

/* A piped recording announces its samplers among its data. */
static void adopt_new_samplers(struct replay *replay)
{
    while (replay->samplers.count < replay->recording->samplers.count) {
        const struct sampler *sampler = replay->recording->samplers.items[replay->samplers.count];
        uint32_t event_index = sampler->is_helper ? NO_EVENT : event_for(replay, sampler);
        vec_push(&replay->samplers, (struct sampler_state){.event_index = event_index});
    }
}

static struct sampler_state *state_of(struct replay *replay, const struct sampler *sampler)
{
    adopt_new_samplers(replay);
    return &replay->samplers.items[sampler->index];
}

static uint64_t cost_of(const struct replay *replay, const struct sample *sample)
{
    if (!replay->overview->cost_is_weight)
        return sample_cost(sample);
    return sample->sampler->measures_latency ? sample_latency(sample) : 1;
}

static struct error *take_sample(struct replay *replay, struct sample *sample)
{
    uint32_t event_index = state_of(replay, sample->sampler)->event_index;
    if (event_index == NO_EVENT)
        return NULL;
    struct recording_overview *summary = replay->summary;
    if (!summary->samples++)
        summary->start_ns = sample->time;
    struct thread *thread = machine_thread(replay->machine, sample->pid, sample->tid);
    completer_run(replay->completer, thread, sample);
    thread_note_calls(thread, &sample->calls);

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
    if (!filter_keeps(&replay->options->filter, &naming))
        return NULL;
    amount_add(&event->kept, naming.cost);
    return replay->sink.accept(replay->sink.context, &naming);
}

static void take_loss(struct replay *replay, const struct event *event)
{
    struct sampler_state *state = state_of(replay, event->loss.sampler);
    if (event->kind == EVENT_LOST)
        *(event->loss.is_total ? &state->lost_total : &state->lost) += event->loss.count;
    else if (state->event_index != NO_EVENT)
        replay->overview->events.items[state->event_index].throttled += event->loss.count;
}

static void identify_mapping(const struct replay *replay, struct mapping_event *mapping)
{
    const struct file_identity *listed = recording_build_id(replay->recording, mapping->path);
    const char *host = replay->recording->hostname;
    if (listed)
        mapping->identity = *listed;
    mapping->may_be_foreign = !host || strcmp(host, replay->this_machine.nodename) != 0;
}

static struct error *take_event(void *context, struct event *event)
{
    struct replay *replay = context;
    if (event->kind == EVENT_SAMPLE)
        return take_sample(replay, &event->sample);
    if (event->kind == EVENT_LOST || event->kind == EVENT_THROTTLE) {
        take_loss(replay, event);
        return NULL;
    }
    if (event->kind == EVENT_MAPPING && event->mapping.identity.kind == IDENTITY_NONE)
        identify_mapping(replay, &event->mapping);
    machine_apply(replay->machine, event);
    return NULL;
}

/* perf's events share rings, so what a helper is said to have lost is the others' samples.
 * memprof's helper has a ring of its own, for mappings. */
static void settle_losses(struct replay *replay)
{
    struct event_overview *events = replay->overview->events.items, *first = NULL;
    uint64_t as_they_happened = 0, totals = 0, of_helpers = 0;
    VEC_FOR(state, &replay->samplers) {
        as_they_happened += state->lost;
        totals += state->lost_total;
    }
    VEC_FOR(state, &replay->samplers) {
        uint64_t lost = totals >= as_they_happened ? state->lost_total : state->lost;
        if (state->event_index == NO_EVENT) {
            of_helpers += lost;
            continue;
        }
        events[state->event_index].lost += lost;
        first = first ? first : &events[state->event_index];
    }
    if (of_helpers && replay->recording->format_version)
        warning("%s lost records of mappings or threads, so some names may be missing or out of "
                "date",
                replay->summary->name);
    else if (first)
        first->lost += of_helpers;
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
    uname(&replay.this_machine);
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

    TRY(reader_run(reader, (struct event_sink){take_event, &replay}));
    adopt_new_samplers(&replay);
    settle_losses(&replay);
    describe_recording(&replay);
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
    const struct replay common = {
        .options = options, .names = names, .sink = sink, .overview = overview};
    VEC_FOR(path, &options->paths)
        TRY(replay_one(&common, *path));
    return NULL;
}
