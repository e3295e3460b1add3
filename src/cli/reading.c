#include "cli/reading.h"

#include "base/cpu_list.h"
#include "cli/arguments.h"
#include "cli/perf_options.h"
#include "perfdata/header.h"

#include <signal.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPTION_SYMFS = 0x1000,
    OPTION_KALLSYMS,
    OPTION_ITRACE,
    OPTION_NO_ITRACE,
    OPTION_COST,
    OPTION_INLINE,
    OPTION_MAX_STACK,
    OPTION_NO_INLINE,
    OPTION_ALLOC_WRAPPER,
    OPTION_WHERE,
    OPTION_TIME,
    OPTION_PID,
    OPTION_TID,
};

// clang-format off
#define PLACE_OPTIONS                                                                              \
    {"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries and debug files under DIR too", 0},       \
    {"kallsyms", OPTION_KALLSYMS, "FILE", 0,                                                       \
     "The recorded kernel's /proc/kallsyms or System.map", 0},                                     \
    {"vmlinux", 'k', "FILE", 0,                                                                    \
     "The recorded kernel's ELF file, for lines and types too", 0},                                 \
    {"itrace", OPTION_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,                                      \
     "Which samples to make of a hardware trace, in perf's letters: i100us, i1000ig, b, M", 0},    \
    {"no-itrace", OPTION_NO_ITRACE, NULL, 0, "Skip a hardware trace", 0}
// clang-format on

static const struct argp_option input_options[] = {
    {NULL, 0, NULL, 0, "Input:", 10},
    {"input", 'i', "FILE", 0,
     "Read FILE (default memprof.data, else perf.data; - is standard input)", 0},
    PLACE_OPTIONS,
    {0},
};

static const struct argp_option options[] = {
    {NULL, 0, NULL, 0, "Input and naming:", 10},
    {"input", 'i', "FILE", 0,
     "Read FILE (default memprof.data, else perf.data; - is standard input). Repeat it, or list "
     "more files after it, to merge recordings",
     0},
    PLACE_OPTIONS,
    {"cost", OPTION_COST, "total|weight", 0,
     "total (default): latency times period; weight: the bare latency, as in perf mem", 0},
    {"max-stack", OPTION_MAX_STACK, "N", 0, "Keep the N innermost frames of each call stack", 0},
    {"no-inline", OPTION_NO_INLINE, NULL, 0, "Leave inlined calls out of call stacks", 0},
    {"alloc-wrapper", OPTION_ALLOC_WRAPPER, "GLOB", 0,
     "Take functions with such names for wrappers, so that their callers are the allocation sites",
     0},
    {"inline", OPTION_INLINE, NULL, OPTION_HIDDEN, NULL, 0},
    {NULL, 0, NULL, 0, "Filters:", 11},
    {"where", OPTION_WHERE, "FIELD=GLOB", 0,
     "Keep samples whose field matches, or with != does not: kind=heap,stack. Numbers compare too, "
     "as in "
     "'latency>=50' or 'alloc_size>8M'. All must hold",
     0},
    {"type", 't', "load|store", 0, "Keep loads, or stores", 0},
    {"time", OPTION_TIME, "FROM,TO", 0,
     "Keep these seconds, counted from the first sample: 1,2.5 or 200ms-1s", 0},
    {"pid", OPTION_PID, "LIST", 0, "Keep these processes", 0},
    {"tid", OPTION_TID, "LIST", 0, "Keep these threads", 0},
    {"cpu", 'C', "CPUS", 0, "Keep these CPUs, as in 0-3,8", 0},
    {"comms", 'c', "LIST", 0, "Keep threads with these names", 0},
    {"dsos", 'd', "LIST", 0, "Keep code in these binaries", 0},
    {"symbols", 'S', "LIST", 0, "Keep code in these functions", 0},
    {"hide-unresolved", 'U', NULL, 0, "Keep code that has a symbol", 0},
    {0},
};

void reading_clear(struct reading *reading)
{
    replay_options_clear(&reading->replay);
    carried_options_clear(&reading->carried);
    error_free(reading->error);
}

static struct error *set_symfs(struct replay_options *replay, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_errno("cannot use --symfs %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_new("--symfs %s is not a directory", path);
    replay->symfs = path;
    return NULL;
}

static struct error *set_kernel_file(const char **file, const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_errno("cannot use %s %s", option, path);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return error_new("%s %s is not a file", option, path);
    *file = path;
    return NULL;
}

static struct error *set_cost_rule(struct replay_options *replay, const char *rule)
{
    replay->cost_is_weight = strcasecmp(rule, "weight") == 0;
    if (!replay->cost_is_weight && strcasecmp(rule, "total") != 0)
        return error_usage("--cost takes total or weight, not '%s'", rule);
    return NULL;
}

static struct error *keep_cpus(struct filter *filter, const char *text)
{
    SCOPED(cpu_list) cpus = {0};
    if (!cpu_list_parse(text, &cpus) || !cpus.numbers.count)
        return error_usage("-C takes CPUs, as in 0-3,8, not '%s'", text);
    SCOPED(buffer) list = {0};
    VEC_FOR(cpu, &cpus.numbers)
        buffer_printf(&list, "%s%u", list.size ? "," : "", *cpu);
    return filter_add_list(filter, "cpu", buffer_text(&list));
}

/* The options whose values can be wrong. Sets *is_known for them. */
static struct error *apply_checked(struct replay_options *replay, int key, const char *value,
                                   bool *is_known)
{
    static const struct {
        int key;
        const char *field;
    } lists[] = {{OPTION_PID, "pid"},
                 {OPTION_TID, "tid"},
                 {'c', "comm"},
                 {'d', "code_object"},
                 {'S', "symbol"}};
    *is_known = true;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (key == lists[i].key)
            return filter_add_list(&replay->filter, lists[i].field, value);
    }
    switch (key) {
    case OPTION_SYMFS:
        return set_symfs(replay, value);
    case OPTION_KALLSYMS:
        return set_kernel_file(&replay->kernel_files.kallsyms, "--kallsyms", value);
    case 'k':
        return set_kernel_file(&replay->kernel_files.vmlinux, "--vmlinux", value);
    case OPTION_ITRACE:
        return value ? itrace_parse(&replay->itrace, value) : NULL;
    case OPTION_NO_ITRACE:
        replay->itrace.is_off = true;
        return NULL;
    case OPTION_COST:
        return set_cost_rule(replay, value);
    case OPTION_WHERE:
        return filter_add_where(&replay->filter, value);
    case 'C':
        return keep_cpus(&replay->filter, value);
    case OPTION_TIME:
        return filter_set_time(&replay->filter, value);
    default:
        *is_known = false;
        return NULL;
    }
}

/* Those with a value say what to read and to keep. */
static void carry_option(struct reading *reading, int key, const char *value)
{
    for (size_t i = 0; value && i < COUNT_OF(options); i++) {
        if (options[i].name && options[i].key == key) {
            OWNED_MEMORY char *name = key == 'i' || key == 't'
                                          ? string_format("-%c", key)
                                          : string_format("--%s", options[i].name);
            carried_options_add(&reading->carried, name, value);
        }
    }
}

/* Makes `-i rank.*.data` work. Their contents tell such files from a type's or a symbol's name. */
static void take_following_recordings(struct reading *reading, struct argp_state *state)
{
    while (state->next < state->argc && header_begins_file(state->argv[state->next])) {
        const char *path = state->argv[state->next++];
        carry_option(reading, 'i', path);
        vec_push(&reading->replay.paths, path);
    }
}

error_t reading_option(int key, const char *value, struct argp_state *state,
                       struct reading *reading)
{
    if (key == 'U') {
        key = OPTION_WHERE;
        value = "symbol!=null";
    } else if (key == ARGP_KEY_ARG && header_begins_file(value)) {
        key = 'i';
    }
    /* perf lets --itrace stand alone, and so argp gives it only a value that follows `=`. */
    if (key == OPTION_ITRACE && !value && state->next < state->argc &&
        state->argv[state->next][0] != '-')
        value = state->argv[state->next++];
    carry_option(reading, key, value);
    switch (key) {
    case 'i':
        vec_push(&reading->replay.paths, value);
        take_following_recordings(reading, state);
        return 0;
    case 't':
        reading->replay.filter.operations |= argument_operations(state, value);
        return 0;
    case OPTION_MAX_STACK:
        reading->replay.stacks.max_frames =
            argument_number(state, "--max-stack", value, 0, UINT64_MAX);
        return 0;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        reading->replay.stacks.hides_inlined = key == OPTION_NO_INLINE;
        return 0;
    case OPTION_ALLOC_WRAPPER:
        vec_push(&reading->replay.wrappers.all, value);
        return 0;
    case ARGP_KEY_ARG:
        argument_refuse(state, "unexpected argument '%s'; a recording is named with -i", value);
        return 0;
    default:
        break;
    }
    bool is_known = false;
    OWNED(error) *error = apply_checked(&reading->replay, key, value, &is_known);
    if (!reading->error)
        reading->error = TAKE(error);
    return is_known ? 0 : ARGP_ERR_UNKNOWN;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    return reading_option(key, value, state, state->input);
}

static const struct argp reading_argp = {.options = options, .parser = parse_option};
const struct argp_child reading_children[] = {{.argp = &reading_argp, .group = 10},
                                              {&perf_default_options, 0, PERF_DEFAULTS_HEADING, 12},
                                              {.argp = &perf_reading_options},
                                              {0}};
static const struct argp input_argp = {.options = input_options, .parser = parse_option};
const struct argp_child reading_input_children[] = {
    {.argp = &input_argp, .group = 10}, {&perf_default_options, 0, PERF_DEFAULTS_HEADING, 12}, {0}};

/* A tab is hard to type, so \t stands for one. */
static const char *separator_from(const struct argp_state *state, const char *text)
{
    if (!*text || strpbrk(text, "\"\n"))
        argument_refuse(state, "-x takes a separator such as a comma");
    return strcmp(text, "\\t") == 0 ? "\t" : text;
}

error_t reading_table_option(int key, const char *value, struct argp_state *state,
                             struct reading *reading)
{
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = reading;
        return 0;
    case 'x':
        reading->separator = separator_from(state, value);
        return 0;
    case READING_JSON_KEY:
        reading->is_json = true;
        return 0;
    case READING_JSON_LINES_KEY:
        reading->is_json_lines = true;
        return 0;
    case READING_TOP_KEY:
        reading->top = argument_number(state, "--top", value, 1, UINT64_MAX);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

struct error *reading_parse(const struct argp *argp, struct invocation *invocation, void *input,
                            struct reading *reading)
{
    /* A reader that closes the pipe has seen enough, whatever our parent made of the signal. */
    signal(SIGPIPE, SIG_DFL);
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &pipe_signal, NULL);
    errno = argp_parse(argp, invocation->argc, invocation->argv, 0, NULL, input);
    return errno ? error_errno("cannot read the options") : TAKE(reading->error);
}

char *reading_help_with_fields(int key, const char *text, void *input)
{
    (void)input;
    if (key != ARGP_KEY_HELP_EXTRA)
        return text ? string_copy(text) : NULL;
    SCOPED(buffer) help = {0};
    buffer_puts(&help, "Fields:\n");
    for (size_t i = 0; field_at(i); i++) {
        const struct field *field = field_at(i);
        buffer_printf(&help, "  %-15s %s", field->name, field->help);
        buffer_printf(&help, *field->aliases ? " (or %s)\n" : "%s\n", field->aliases);
    }
    return string_copy(buffer_text(&help));
}

struct error *reading_form(struct reading *reading, enum output_form *form)
{
    reading->replay.heading = reading->separator || reading->is_json_lines ? HEADING_NONE
                              : reading->is_json                           ? HEADING_DOCUMENT
                                                                           : HEADING_TEXT;
    if (!reading->is_json && !reading->is_json_lines) {
        *form = reading->separator ? FORM_SEPARATED : FORM_TEXT;
        return NULL;
    }
    *form = reading->is_json_lines ? FORM_JSON_LINES : FORM_JSON;
    return reading->separator ? error_usage("-x and JSON cannot be combined") : NULL;
}
