#include "replay/replay.h"

#include "perfdata/reader.h"
#include "present/progress.h"
#include "replay/bundler.h"
#include "replay/namer.h"

#include <unistd.h>

#define SAMPLES_BETWEEN_UPDATES 64

/** What outlasts each recording. */
struct run {
    struct namer_setting setting;
    unsigned details; /* that the sink or the filter reads */
    bool is_filtered;
    struct progress progress;
    uint64_t samples;
};

/** One recording being read. */
struct replay {
    struct run *run;
    const struct reader *reader;
    /* Kept apart from the overview until the end, as another thread may be using that. */
    struct recording_overview summary;
    struct contention contention;
    struct namer *namer;
    struct bundler *bundler;
    bool names_at_once; /* from the first sample that cannot be packed */
};

void replay_options_clear(struct replay_options *options)
{
    vec_clear(&options->paths);
    vec_clear(&options->wrappers.all);
    filter_clear(&options->filter);
}

static void replay_clear(struct replay *replay)
{
    bundler_free(replay->bundler);
    namer_free(replay->namer);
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
        (double)run->setting.overview->recordings.count - 1 + reader_fraction_read(replay->reader);
    progress_update(&run->progress, run->samples,
                    files / (double)run->setting.options->paths.count);
}

/* Returns its time since the recording's first sample. */
static uint64_t count_sample(struct replay *replay, const struct sample *sample)
{
    struct recording_overview *summary = &replay->summary;
    summary->samples++;
    if (++replay->run->samples % SAMPLES_BETWEEN_UPDATES == 0 && replay->run->progress.is_wanted)
        show_progress(replay);
    if (!summary->start_ns)
        summary->start_ns = sample->time;
    uint64_t time_ns = sample->time - MIN(sample->time, summary->start_ns);
    summary->duration_ns = MAX(summary->duration_ns, time_ns);
    return time_ns;
}

/* The filter is applied only later, and a sample that it drops must not count as met. */
static enum encounter encounter_of(struct replay *replay, const struct sample *sample)
{
    if (!(replay->run->details & DETAIL_CONTENTION))
        return ENCOUNTER_NONE;
    return replay->run->is_filtered ? encounter_by_hardware(sample)
                                    : contention_watch(&replay->contention, sample);
}

static struct error *take_sample(struct replay *replay, struct sample *sample)
{
    const struct run *run = replay->run;
    if (!event_stats_has_met(run->setting.stats, sample->evsel)) {
        TRY(bundler_flush(replay->bundler));
        event_stats_meet(run->setting.stats, sample->evsel);
    }
    if (event_stats_event_of(run->setting.stats, sample->evsel) == NO_EVENT)
        return NULL;
    uint64_t cost = cost_of(run->setting.options, sample), time_ns = count_sample(replay, sample);
    struct bundle one = {sample, totals_of_sample(sample, cost, run->samples), .time_ns = time_ns};
    /* Registers teach where stacks and thread-locals are, which must not rename earlier samples. */
    replay->names_at_once |= !sample_can_be_packed(sample);
    if (replay->names_at_once) {
        TRY(bundler_flush(replay->bundler));
        return namer_take(replay->namer, &one);
    }
    one.encounter = encounter_of(replay, sample);
    return bundler_add(replay->bundler, &one);
}

static struct error *take_record(void *context, struct record *record)
{
    struct replay *replay = context;
    if (record->kind == RECORD_SAMPLE)
        return take_sample(replay, &record->sample);
    if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE) {
        TRY(bundler_pause(replay->bundler));
        event_stats_add_loss(replay->run->setting.stats, record);
    } else {
        TRY(bundler_flush(replay->bundler));
        namer_apply(replay->namer, record);
    }
    return NULL;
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

static struct error *replay_one(struct run *run, const char *path)
{
    const struct namer_setting *setting = &run->setting;
    OWNED(reader) *reader = NULL;
    TRY(reader_open(path, &reader));
    const struct recording *recording = reader_recording(reader);
    SCOPED(replay) replay = {run, reader, .summary.name = names_intern(setting->names, path)};
    vec_push(&setting->overview->recordings, replay.summary);
    replay.namer = namer_new(setting, recording, reader_modified(reader));
    struct packing packing = packing_make(recording, run->details);
    replay.bundler = bundler_new(&packing, namer_sink(replay.namer));

    event_stats_begin(setting->stats, recording);
    TRY(reader_run(reader, (struct record_sink){take_record, &replay}));
    TRY(bundler_flush(replay.bundler));
    event_stats_end(setting->stats, replay.summary.name);
    describe_recording(&replay.summary, recording, setting->names);
    *vec_last(&setting->overview->recordings) = replay.summary;
    namer_finish(replay.namer);
    return NULL;
}

static void run_clear(struct run *run)
{
    progress_clear(&run->progress);
    event_stats_free(run->setting.stats);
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
                         struct sample_sink sink, struct overview *overview)
{
    if (!options->paths.count)
        TRY(choose_default_path(options));
    overview->is_filtered = filter_is_active(&options->filter);
    overview->cost_is_weight = options->cost_is_weight;
    SCOPED(run)
    run = {{options, names, sink, overview, event_stats_new(overview, names)},
           ~sink.ignored_details | filter_details(&options->filter),
           overview->is_filtered,
           .progress = progress_start(!options->hides_progress)};
    VEC_FOR(path, &options->paths)
        TRY(replay_one(&run, *path));
    return NULL;
}
