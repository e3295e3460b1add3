/* memprof sharing: the cache lines that threads contend for. */
#include "cli/reading.h"
#include "present/sharing/sharing_output.h"

#include <unistd.h>

#define LINES_IN_TEXT 10

enum {
    OPTION_ACCESSES = 0x100,
    OPTION_DOUBLE_LINES,
    OPTION_SHOW_ALL,
    OPTION_FULL_SYMBOLS,
};

struct sharing_options {
    struct reading reading;
    struct sharing_request request;
    struct traffic_options traffic;
    bool shows_all;
};

static const struct argp_option options[] = {
    {"top", READING_TOP_KEY, "N", 0, "Show the N costliest lines (default 10 in text, else all)",
     0},
    {"show-all", OPTION_SHOW_ALL, NULL, 0, "Show all lines", 0},
    {"call-graph", 'g', NULL, 0, "Show the callers under each access", 0},
    {"double-cl", OPTION_DOUBLE_LINES, NULL, 0,
     "Take 128 aligned bytes for a line, since some CPUs fetch lines in pairs", 0},
    {"node-info", 'N', NULL, 0, "Show NUMA nodes even where a line stays on one", 0},
    {"full-symbols", OPTION_FULL_SYMBOLS, NULL, 0, "Do not shorten names to fit the terminal", 0},
    {"field-separator", 'x', "SEP", 0, "Print separated values, such as CSV with -x,", 0},
    {"accesses", OPTION_ACCESSES, NULL, 0, "With -x or --jsonl, print the accesses, not the lines",
     0},
    {0},
};

static void sharing_options_clear(struct sharing_options *chosen)
{
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct sharing_options *chosen = state->input;
    switch (key) {
    case OPTION_ACCESSES:
        chosen->request.lists_accesses = true;
        return 0;
    case OPTION_SHOW_ALL:
        chosen->shows_all = true;
        return 0;
    case 'g':
        chosen->traffic.keeps_callers = true;
        return 0;
    case OPTION_DOUBLE_LINES:
        chosen->traffic.pairs_lines = true;
        return 0;
    case 'N':
        chosen->request.shows_nodes = true;
        return 0;
    case OPTION_FULL_SYMBOLS:
        chosen->request.shows_whole_names = true;
        return 0;
    default:
        return reading_table_option(key, value, state, &chosen->reading);
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .children = reading_children,
    .doc = "Shows the cache lines that threads contend for, tells false from true sharing, and "
           "lists the members, threads and code on each line.\v"
           "Examples:\n"
           "  memprof sharing\n"
           "  memprof sharing --where kind=heap --time 2,5 --json",
};

struct error *command_sharing(struct invocation *invocation)
{
    SCOPED(sharing_options) chosen = {0};
    struct sharing_request *request = &chosen.request;
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    request->separator = chosen.reading.separator;
    request->top = chosen.reading.top;
    TRY(reading_form(&chosen.reading, &request->form));
    if (request->separator && chosen.traffic.keeps_callers)
        return error_usage("-x has no room for callers; use -g with text or --json");
    if (request->form == FORM_TEXT && !request->top && !chosen.shows_all)
        request->top = LINES_IN_TEXT;

    OWNED(names) *names = names_new();
    OWNED(sharing) *sharing = sharing_new(chosen.traffic);
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, sharing_sink(sharing), &overview));
    sharing_finish(sharing, &overview);
    if (sharing->lines.count && sharing->traffic.callers &&
        row_stacks_is_empty(sharing->traffic.callers))
        warning("no sample has a call stack; record with --call-graph dwarf");

    SCOPED(output) out = output_to(STDOUT_FILENO);
    sharing_write(&out, sharing, &overview, request);
    return output_finish(&out);
}
