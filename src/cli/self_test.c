#include "cli/self_test.h"

#include "analyze/self_test/loops.h"
#include "analyze/sink_pair.h"
#include "base/file.h"
#include "record/installed.h"
#include "replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAMPLES_A_SECOND "--freq=2000"

struct scratch {
    char *directory, *recording, *output;
};

static void scratch_clear(struct scratch *scratch)
{
    if (scratch->recording) {
        unlink(scratch->recording);
        unlink(scratch->output);
        rmdir(scratch->directory);
    }
    free(scratch->directory);
    free(scratch->recording);
    free(scratch->output);
}

static bool scratch_make(struct scratch *scratch)
{
    scratch->directory = string_format("%s/memprof-self-test.XXXXXX", temporary_directory());
    if (!mkdtemp(scratch->directory))
        return false;
    scratch->recording = string_format("%s/self-test.data", scratch->directory);
    scratch->output = string_format("%s/output", scratch->directory);
    return true;
}

/* The recorder's messages go to the user, and the workload's figures to a file. */
static struct error *record(const struct self_test_run *run, char *program,
                            const struct scratch *scratch)
{
    OWNED_MEMORY char *choice =
        string_format("--%s=%s", run->samples_misses ? "event" : "source", run->name);
    bool touches = run->source->samples_first_touches;
    char *command[] = {"memprof",
                       "record",
                       "--quiet",
                       choice,
                       touches ? "--count=1" : SAMPLES_A_SECOND,
                       "--output",
                       scratch->recording,
                       program,
                       touches ? TOUCH_ARGUMENT : NULL,
                       NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, scratch->output,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t recorder = 0;
    errno = posix_spawn(&recorder, "/proc/self/exe", &actions, NULL, command, environ);
    int status = 0;
    bool has_run = !errno && waitpid(recorder, &status, 0) == recorder;
    struct error *error = has_run ? NULL : error_errno("cannot run the recorder");
    posix_spawn_file_actions_destroy(&actions);
    return error || !status ? error : error_new("the recorder failed");
}

static void read_figures(const char *path, struct self_test_run *run)
{
    OWNED_MEMORY char *line = file_first_line(path);
    char *rest = line ? line : "";
    run->chase_ns = strtod(rest, &rest);
    run->chase_loads = strtod(rest, &rest);
    run->cycles_in_ns = strtod(rest, &rest);
}

static struct error *try_run(struct self_test_run run, char *program, struct self_test *test)
{
    SCOPED(scratch) scratch = {0};
    if (!scratch_make(&scratch))
        return error_errno("cannot create a directory in %s", temporary_directory());
    TRY(record(&run, program, &scratch));
    read_figures(scratch.output, &run);

    OWNED(names) *names = names_new();
    OWNED(sharing) *sharing = sharing_new((struct traffic_options){0});
    SCOPED(overview) overview = {0};
    SCOPED(replay_options) options = {.hides_progress = true};
    vec_push(&options.paths, scratch.recording);
    struct sink_pair sinks = {self_test_samples_sink(&run.samples), sharing_sink(sharing)};
    TRY(replay_run(&options, names, sink_pair_sink(&sinks), &overview));
    sharing_finish(sharing, &overview);

    cpu_set_t cpus;
    run.has_two_cpus = sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
    run.sharing = sharing;
    run.overview = &overview;
    self_test_judge(test, &run);
    return NULL;
}

struct error *self_test_run_all(const struct checks *checks, struct self_test *test)
{
    OWNED_MEMORY char *program = NULL;
    TRY(installed_file_find(LOOPS_PROGRAM, &program));
    VEC_FOR(check, &checks->all) {
        /* Without hardware, misses are the timer's own estimates over again. */
        bool samples_misses = strcmp(check->name, EVENT_L3_MISS) == 0 && checks->source &&
                              checks->source->is_hardware;
        const struct source *source = samples_misses ? checks->source : source_named(check->name);
        if (!check->works || !source)
            continue;
        OWNED(error) *error =
            try_run((struct self_test_run){check->name, source, .samples_misses = samples_misses},
                    program, test);
        if (error)
            self_test_add_failure(test, check->name, error->message);
    }
    return NULL;
}
