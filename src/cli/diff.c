/* memprof diff: the costs before and after a change. */
#include "base/text.h"
#include "base/word_list.h"
#include "cli/arguments.h"
#include "cli/reading.h"
#include "present/diff/diff_output.h"

#include <unistd.h>

enum {
    OPTION_COMPUTE = 0x100,
};

struct diff_options {
    struct reading reading;
    struct report_request request;
    VEC(const char *) files;
    size_t run_count[SIDE_COUNT];
};

static const struct argp_option options[] = {
    {"sort", 's', "KEYS", 0, "Match rows by these fields; the default and +KEYS are as in report",
     0},
    {"top", READING_TOP_KEY, "N", 0, "Show the N largest changes of each event", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0, "Print separated values, such as CSV with -x,", 0},
    {"compute", OPTION_COMPUTE, "METHOD", OPTION_HIDDEN, NULL, 0},
    {NULL, 'c', "LIST", OPTION_HIDDEN, NULL, 0},
    {0},
};

static void diff_options_clear(struct diff_options *chosen)
{
    vec_clear(&chosen->files);
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct diff_options *chosen = state->input;
    if (key == ARGP_KEY_ARG) {
        vec_push(&chosen->files, value);
        return 0;
    }
    static const char *const methods[] = {"delta", "delta-abs", "ratio", "wdiff*", "cycles"};
    if (key == OPTION_COMPUTE || (key == 'c' && MATCHES(value, methods)))
        argument_refuse(state,
                        "perf's -c %s is not needed: each row has both its difference and "
                        "its ratio. --comms keeps threads by name",
                        value);
    if (key == 'c')
        return reading_option(key, value, state, &chosen->reading);
    if (key != 's')
        return reading_table_option(key, value, state, &chosen->reading);
    chosen->request.sort = value;
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .children = reading_children,
    .help_filter = reading_help_with_fields,
    .args_doc = "[BEFORE [AFTER]]\nBEFORE... -- AFTER...",
    .doc = "Compares absolute costs, matched by name across a rebuild. BEFORE is memprof.data.old "
           "and AFTER memprof.data unless they are given. With several recordings a side, their "
           "spread counts as noise too.\v"
           "Examples:\n"
           "  memprof diff\n"
           "  memprof diff --sort data,member before.data after.data\n"
           "  memprof diff before-*.data -- after-*.data",
};

/* argp would take `--` for the end of the options, which may follow the files here. So it becomes
 * a file's name first, and is known by its address afterwards. */
static char divider[] = "(after)";

static void mark_divider(struct invocation *invocation)
{
    for (int i = 1; i < invocation->argc; i++) {
        if (strcmp(invocation->argv[i], "--") == 0)
            invocation->argv[i] = divider;
    }
}

/* Leaves the files of both sides in `files`. Those of -i come first. */
static struct error *choose_files(struct diff_options *chosen)
{
    static const char *const defaults[] = {"memprof.data.old", "memprof.data"};
    for (size_t i = 0; i < chosen->reading.replay.paths.count; i++)
        vec_insert(&chosen->files, i, chosen->reading.replay.paths.items[i]);
    size_t before = 0;
    while (before < chosen->files.count && chosen->files.items[before] != divider)
        before++;
    bool is_divided = before && before < chosen->files.count;
    if (before < chosen->files.count)
        vec_remove(&chosen->files, before, 1);
    if (!is_divided) {
        before = 1;
        for (size_t i = chosen->files.count; i < SIDE_COUNT; i++)
            vec_push(&chosen->files, defaults[i]);
    }
    chosen->run_count[BEFORE] = before;
    chosen->run_count[AFTER] = chosen->files.count - before;
    bool is_clear = is_divided ? chosen->run_count[AFTER] > 0 : chosen->run_count[AFTER] == 1;
    VEC_FOR(file, &chosen->files)
        is_clear &= *file != divider;
    return is_clear ? NULL
                    : error_usage("give two recordings, or put one -- between those from before "
                                  "and those from after");
}

static void warn_of_fleeting_keys(const struct report *shape)
{
    VEC_FOR(key, &shape->keys.all) {
        if (name_is_among((*key)->name, "recording,time_ns,pid,tid,ip,addr,cacheline,phys_addr"))
            warning("%s differs from run to run, so few rows will match", (*key)->name);
    }
}

struct error *command_diff(struct invocation *invocation)
{
    SCOPED(diff_options) chosen = {0};
    mark_divider(invocation);
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    TRY(reading_form(&chosen.reading, &chosen.request.form));
    TRY(choose_files(&chosen));
    chosen.request.top = chosen.reading.top;

    OWNED(names) *names = names_new();
    OWNED(diff) *diff = NULL;
    TRY(diff_new(&chosen.request, chosen.run_count, names, &diff));
    warn_of_fleeting_keys(diff->shape);
    struct replay_options *replay = &chosen.reading.replay;
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct diff_run *run = &diff->runs.items[i];
        replay->paths.count = 0;
        vec_push(&replay->paths, chosen.files.items[i]);
        TRY(replay_run(replay, names, diff_run_sink(run), &run->overview));
    }
    TRY(diff_finish(diff));

    SCOPED(output) out = output_to(STDOUT_FILENO);
    diff_write(&out, diff, chosen.reading.separator);
    return output_finish(&out);
}
