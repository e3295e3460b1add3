/* memprof record */
#include "record/recorder.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/perf_options.h"
#include "cli/summary.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#define MAX_RING_BYTES (UINT64_C(1) << 32)

enum {
    KEY_SOURCE = 256,
    KEY_LDLAT,
    KEY_PHYSICAL,
    KEY_CGROUPS,
    KEY_PAGE_SIZE,
    KEY_SAMPLE_CPU,
    KEY_MAX_STACK,
    KEY_DRY_RUN,
    KEY_JSON,
    KEY_DURATION,
    KEY_CALL_GRAPH,
    KEY_KEEP_STACK,
    KEY_NO_STORE,
    KEY_NO_HEAP,
    KEY_NO_BURSTS,
    KEY_HEAP_MIN_SIZE,
};

/* complete_option() fills in the empty texts. */
static const struct argp_option option_table[] = {
    {.doc = "What to sample:"},
    {"source", KEY_SOURCE, .doc = ""},
    {"event", 'e', "EVENT", .doc = "l3-miss, or events in perf's syntax; may be repeated"},
    {"type", 't', "load|store", .doc = "Keep only loads, or only stores"},
    {"ldlat", KEY_LDLAT, "CYCLES", .doc = ""},
    {"freq", 'F', "HZ",
     .doc = "Samples a second of each event, as in 4k, or max (default about 1000)"},
    {"count", 'c', "PERIOD",
     .doc = "Events, or the timer's nanoseconds, for each sample, as in 10k"},
    {"all-user", 'U', .doc = ""},
    {"all-kernel", 'K', .doc = "Sample kernel code only"},
    {"phys-data", KEY_PHYSICAL,
     .doc = "Record physical addresses, and with them the data's NUMA node"},
    {"all-cgroups", KEY_CGROUPS, .doc = "Record each sample's cgroup, as -a and -C do"},
    {"delay", 'D', "MS", .doc = "Start to sample this long after CMD starts, as in 500 or 2s"},
    {"duration", KEY_DURATION, "SECONDS",
     .doc = "Sample this long, as in 10, 500ms or 2m, then end CMD with SIGTERM"},
    {"call-graph", KEY_CALL_GRAPH, "dwarf[,SIZE]|fp|lbr|none",
     .doc = "dwarf copies SIZE bytes of stack with each sample (the default, 16384); the "
            "others copy 1024"},
    {"max-stack", KEY_MAX_STACK, "N", .doc = "Keep the innermost N frames of each call stack"},
    {"no-heap", KEY_NO_HEAP, .doc = "Do not track CMD's allocations"},
    {"heap-min-size", KEY_HEAP_MIN_SIZE, "BYTES", .doc = "Track only blocks at least this large"},
    {"no-bursts", KEY_NO_BURSTS,
     .doc = "Set no breakpoints, which measure latency and pattern and confirm sharing"},
    {"dry-run", KEY_DRY_RUN, .doc = "Print the events and their attributes, and run nothing"},
    {"json", KEY_JSON, .doc = "Print the dry run as JSON"},
    {.doc = "Sample what is running, until CMD ends or Ctrl-C:"},
    {"pid", 'p', "PIDS", .doc = "These processes, their threads and their new children"},
    {"all-cpus", 'a', .doc = "Every process"},
    {"cpu", 'C', "CPUS", .doc = "Whatever runs on these CPUs, as in 0-3,8"},
    {.doc = "Where it goes:"},
    {"output", 'o', "FILE",
     .doc = "The recording (memprof.data), with %p for the pid and %h for the host; the last one "
            "becomes FILE.old, and if another recorder is using it, this one is FILE.PID"},
    {"compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
     .doc = "The level of zstd compression, from 1 (the default) to 22; -z0 for none"},
    {"keep-stack", KEY_KEEP_STACK,
     .doc = "Keep each sample's registers and stack, with any secret in them"},
    {"no-store", KEY_NO_STORE, .doc = "Keep no binaries or machine timings in the cache"},
    {"mmap-pages", 'm', "PAGES", .doc = "Each CPU's buffer, in pages or as a size such as 16M"},
    {"quiet", 'q', .doc = "Print only warnings and errors"},
    {.doc = "Accepted as in perf; they ask for the default:"},
    {"data", 'd', .doc = "Data addresses"},
    {"data-page-size", KEY_PAGE_SIZE, .doc = "The size of the data's page"},
    {"weight", 'W', .doc = "Latencies, where the source has them"},
    {"timestamp", 'T', .doc = "Each sample's time"},
    {"period", 'P', .doc = "Each sample's period"},
    {"sample-cpu", KEY_SAMPLE_CPU, .doc = "Each sample's CPU"},
    {"verbose", 'v', .flags = OPTION_HIDDEN},
    {NULL, 'g', .doc = "The same as --call-graph dwarf"},
    {0},
};

static const char *name_of(const struct source *source)
{
    return source->name;
}

static const char *name_if_automatic(const struct source *source)
{
    return source->is_automatic ? source->name : NULL;
}

static const char *name_if_software(const struct source *source)
{
    return source->is_hardware ? NULL : source->name;
}

/* The parts of the help that list sources. */
struct source_help {
    struct buffer choices, source, ldlat, all_user;
};

static void source_help_clear(struct source_help *help)
{
    buffer_clear(&help->choices);
    buffer_clear(&help->source);
    buffer_clear(&help->ldlat);
    buffer_clear(&help->all_user);
}

static void complete_option(struct argp_option *option, struct source_help *help)
{
    if (option->key == KEY_SOURCE) {
        buffer_puts(&help->choices, "auto|");
        sources_list(name_of, "|", "|", &help->choices);
        buffer_puts(&help->source, "Where samples come from; auto, the default, is the first of ");
        sources_list(name_if_automatic, ", ", " and ", &help->source);
        buffer_puts(&help->source, " that opens");
        option->arg = buffer_text(&help->choices);
        option->doc = buffer_text(&help->source);
    } else if (option->key == KEY_LDLAT) {
        buffer_puts(&help->ldlat, "Sample only loads slower than this");
        FOR_SOURCES(source) {
            if (source->default_ldlat)
                buffer_printf(&help->ldlat, " (%s: %" PRIu64 ")", source->name,
                              source->default_ldlat);
        }
        option->doc = buffer_text(&help->ldlat);
    } else if (option->key == 'U') {
        buffer_puts(&help->all_user, "Sample user code only, as ");
        sources_list(name_if_software, ", ", " and ", &help->all_user);
        buffer_puts(&help->all_user, " do by default");
        option->doc = buffer_text(&help->all_user);
    }
}

static const struct source *parse_source(const struct argp_state *state, const char *text)
{
    const struct source *source = source_named(text);
    if (source || strcasecmp(text, "auto") == 0)
        return source;
    SCOPED(buffer) names = {0};
    sources_list(name_of, ", ", " or ", &names);
    argument_refuse(state, "--source takes auto, %s, not '%s'", buffer_text(&names), text);
    return NULL;
}

static void parse_call_graph(const struct argp_state *state, const char *text,
                             struct record_options *options)
{
    static const char sized[] = "dwarf,";
    options->call_graph = CALL_GRAPH_DWARF;
    options->stack_bytes = 0;
    if (strncasecmp(text, sized, strlen(sized)) == 0)
        options->stack_bytes = (uint32_t)argument_size(
            state, "--call-graph dwarf,SIZE", text + strlen(sized), 1, 1, MAX_STACK_DUMP_BYTES);
    else if (strcasecmp(text, "fp") == 0)
        options->call_graph = CALL_GRAPH_FRAME_POINTER;
    else if (strcasecmp(text, "lbr") == 0)
        options->call_graph = CALL_GRAPH_LBR;
    else if (strcasecmp(text, "none") == 0)
        options->call_graph = CALL_GRAPH_NONE;
    else if (strcasecmp(text, "dwarf") != 0)
        argument_refuse(state, "--call-graph takes dwarf[,SIZE], fp, lbr or none, not '%s'", text);
}

static uint64_t parse_duration(const struct argp_state *state, const char *text)
{
    uint64_t ns = argument_time(state, "--duration", text, NS_PER_SECOND);
    if (!ns)
        argument_refuse(state, "--duration takes a time above 0, not '%s'", text);
    return ns;
}

static void refuse_on_error(const struct argp_state *state, struct error *failure)
{
    OWNED(error) *error = failure;
    if (error)
        argument_refuse(state, "%s", error->message);
}

/* -C alone means every task on those CPUs. */
static void complete_targets(const struct argp_state *state, struct targets *targets)
{
    if (targets->is_everything && targets->processes.ids.count)
        argument_refuse(state, "-a and -p both say what to sample; give one of them");
    targets->is_everything |= targets->cpus.numbers.count && !targets->processes.ids.count;
}

static void check_options(const struct argp_state *state, const struct record_options *options)
{
    if (!options->command && !options->is_dry_run && !targets_are_running(&options->targets))
        argument_refuse(state,
                        "name a command to run, as in `memprof rec ./app`, or give -p or -a");
    if (options->period && options->frequency_hz)
        argument_refuse(state, "-c and -F both set the rate; give one of them");
    if (options->is_user_only && options->is_kernel_only)
        argument_refuse(state, "-U and -K together leave nothing to sample; give one of them");
    if (options->is_json && !options->is_dry_run)
        argument_refuse(state,
                        "--json goes with --dry-run; `memprof report --json` prints results");
    if (!options->output[0] || strcmp(options->output, "-") == 0)
        argument_refuse(state, "-o takes the name of a file, not '%s'", options->output);
}

static error_t parse_event_option(int key, const char *text, const struct argp_state *state)
{
    struct record_options *options = state->input;
    switch (key) {
    case KEY_SOURCE:
        options->source = parse_source(state, text);
        return 0;
    case 'v':
        argument_refuse(state, "perf's --verbose has no counterpart: --dry-run shows the events");
        return 0;
    case 'e':
        if (strcmp(text, "list") == 0)
            argument_refuse(state, "`memprof doctor` lists what this machine can sample");
        vec_push(&options->events, text);
        return 0;
    case KEY_LDLAT:
        options->ldlat = argument_number(state, "--ldlat", text, 0, MAX_LDLAT);
        options->has_ldlat = true;
        return 0;
    case 't':
        options->operations = argument_operations(state, text);
        return 0;
    case 'F':
        options->frequency_hz = strcasecmp(text, "max") == 0
                                    ? HIGHEST_FREQUENCY
                                    : argument_frequency(state, "-F", text);
        return 0;
    case 'c':
        if (text_ends_with(text, "s"))
            argument_refuse(state, "-c counts events, so it takes no time; the timer's events are "
                                   "nanoseconds, and -c 1M is a millisecond");
        options->period = argument_number(state, "-c", text, 1, INT64_MAX);
        return 0;
    case 'U':
        options->is_user_only = true;
        return 0;
    case 'K':
        options->is_kernel_only = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_sampling_option(int key, const char *text, const struct argp_state *state)
{
    struct record_options *options = state->input;
    switch (key) {
    case KEY_PHYSICAL:
        options->wants_physical_addresses = true;
        return 0;
    case KEY_CGROUPS:
        options->wants_cgroups = true;
        return 0;
    case KEY_MAX_STACK:
        options->max_stack =
            (uint32_t)argument_number(state, "--max-stack", text, 0, MAX_STACK_FRAMES);
        return 0;
    case KEY_DRY_RUN:
        options->is_dry_run = true;
        return 0;
    case KEY_JSON:
        options->is_json = true;
        return 0;
    case 'D':
        options->delay_ns = argument_time(state, "-D", text, NS_PER_MS);
        return 0;
    case KEY_DURATION:
        options->duration_ns = parse_duration(state, text);
        return 0;
    case KEY_CALL_GRAPH:
        parse_call_graph(state, text, options);
        return 0;
    case KEY_PAGE_SIZE:
    case 'd':
    case 'W':
    case 'T':
    case 'P':
    case KEY_SAMPLE_CPU:
    case 'g':
        return 0;
    default:
        return parse_event_option(key, text, state);
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct record_options *options = state->input;
    switch (key) {
    case 'o':
        options->output = text;
        return 0;
    case 'z':
        options->compression_level = text ? (uint32_t)argument_number(state, "-z", text, 0, 22) : 1;
        return 0;
    case KEY_KEEP_STACK:
        options->keeps_stack = true;
        return 0;
    case KEY_NO_BURSTS:
        options->skips_bursts = true;
        return 0;
    case KEY_NO_HEAP:
        options->skips_heap = true;
        return 0;
    case KEY_HEAP_MIN_SIZE:
        options->heap_min_size = argument_size(state, "--heap-min-size", text, 1, 0, INT64_MAX);
        return 0;
    case KEY_NO_STORE:
        options->skips_store = true;
        return 0;
    case 'm':
        options->ring_bytes =
            argument_size(state, "-m", text, (uint64_t)sysconf(_SC_PAGESIZE), 1, MAX_RING_BYTES);
        return 0;
    case 'q':
        options->is_quiet = true;
        return 0;
    case 'p':
        refuse_on_error(state, targets_add_processes(&options->targets, text));
        return 0;
    case 'C':
        refuse_on_error(state, targets_add_cpus(&options->targets, text));
        return 0;
    case 'a':
        options->targets.is_everything = true;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case ARGP_KEY_ARG:
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        complete_targets(state, &options->targets);
        options->wants_cgroups |= options->targets.is_everything;
        check_options(state, options);
        return 0;
    default:
        return parse_sampling_option(key, text, state);
    }
}

static error_t parse_c2c_option(int key, char *text, struct argp_state *state)
{
    if (key != 'l' && key != 'u' && key != 'k')
        return ARGP_ERR_UNKNOWN;
    return parse_event_option(key == 'l' ? KEY_LDLAT : key == 'u' ? 'U' : 'K', text, state);
}

/* These letters mean other things to perf record. */
static const struct argp c2c_parser = {
    .options = (const struct argp_option[]){{NULL, 'l', "CYCLES", .doc = "The same as --ldlat"},
                                            {NULL, 'u', .doc = "The same as -U"},
                                            {NULL, 'k', .doc = "The same as -K"},
                                            {0}},
    .parser = parse_c2c_option};

static const struct argp parser_template = {
    .parser = parse_option,
    .args_doc = "[--] CMD [ARGUMENT...]\n-p PIDS|-a|-C CPUS [[--] CMD [ARGUMENT...]]",
    .doc = "Runs CMD and samples the memory accesses of its threads and children.\v"
           "Examples:\n"
           "  memprof rec ./app input.txt\n"
           "  memprof rec " EXACT_SOURCE_OPTION " -o startup.data ./app\n"
           "  memprof rec -e l3-miss ./app\n"
           "  memprof rec -e mem:0x404060/8:w -e syscalls:sys_enter_brk ./app\n"
           "  memprof rec -F 4k -D 500ms --duration 10s ./server\n"
           "  memprof rec -p $(pgrep -d, postgres) --duration 10\n\n"
           "The exit status is CMD's, or 125 if memprof fails, 126 if CMD cannot be run and 127 if "
           "it is not found.",
};

static void parse_arguments(struct invocation *invocation, struct record_options *options)
{
    OWNED_MEMORY struct argp_option *table = duplicate(option_table, sizeof option_table);
    SCOPED(source_help) help = {0};
    for (size_t i = 0; i < COUNT_OF(option_table); i++)
        complete_option(&table[i], &help);
    struct argp parser = parser_template;
    parser.options = table;
    static const struct argp_child children[] = {{&c2c_parser, 0, "As in perf c2c record:", 6},
                                                 {.argp = &perf_default_options, .group = 5},
                                                 {0}};
    parser.children = children + (invocation->tool != TOOL_C2C);
    argp_parse(&parser, invocation->argc, invocation->argv, ARGP_IN_ORDER, NULL, options);
    /* perf's tools pass what follows their -- on to perf record, so it may start with options. */
    if (invocation->tool && options->command && options->command[0][0] == '-') {
        ptrdiff_t skipped = TAKE(options->command) - invocation->argv - 1;
        invocation->argv[skipped] = invocation->argv[0];
        argp_parse(&parser, invocation->argc - (int)skipped, invocation->argv + skipped,
                   ARGP_IN_ORDER, NULL, options);
    }
}

struct error *command_record(struct invocation *invocation)
{
    SCOPED(record_options) options = {.output = "memprof.data", .compression_level = 1};
    parse_arguments(invocation, &options);
    if (options.is_dry_run)
        return dry_run_print(&options);
    SCOPED(recorder_outcome) outcome = {0};
    TRY(recorder_run(&options, &outcome));
    invocation->exit_status = outcome.has_failed ? argp_err_exit_status : outcome.exit_status;
    /* The recording is whole, so the status stays the command's. */
    OWNED(error) *error = outcome.path && !options.is_quiet ? summary_print(outcome.path) : NULL;
    if (error)
        warning("%s", error->message);
    return NULL;
}
