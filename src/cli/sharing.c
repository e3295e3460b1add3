/* memprof sharing: the cache lines that threads contend for. */
#include "base/word_list.h"
#include "cli/arguments.h"
#include "cli/call_graph.h"
#include "cli/reading.h"
#include "present/sharing/sharing_output.h"

#include <unistd.h>

#define LINES_IN_TEXT 10

enum {
    OPTION_ACCESSES = 0x100,
    OPTION_DOUBLE_LINES,
    OPTION_SHOW_ALL,
    OPTION_FULL_SYMBOLS,
    OPTION_DISPLAY,
    OPTION_COALESCE,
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
    CALL_GRAPH_OPTIONS,
    {"double-cl", OPTION_DOUBLE_LINES, NULL, 0,
     "Take 128 aligned bytes for a line, since some CPUs fetch lines in pairs", 0},
    {"node-info", 'N', NULL, 0, "Show NUMA nodes even where a line stays on one", 0},
    {"full-symbols", OPTION_FULL_SYMBOLS, NULL, 0, "Do not shorten names to fit the terminal", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0, "Print separated values, such as CSV with -x,", 0},
    {"accesses", OPTION_ACCESSES, NULL, 0, "With -x or --jsonl, print the accesses, not the lines",
     0},
    /* perf c2c's, whose letters are also those of two filters. */
    {"display", OPTION_DISPLAY, "TYPE", OPTION_HIDDEN, NULL, 0},
    {NULL, 'd', "LIST", OPTION_HIDDEN, NULL, 0},
    {"coalesce", OPTION_COALESCE, "LIST", OPTION_HIDDEN, NULL, 0},
    {NULL, 'c', "LIST", OPTION_HIDDEN, NULL, 0},
    {0},
};

static void sharing_options_clear(struct sharing_options *chosen)
{
    reading_clear(&chosen->reading);
}

static bool has_only(const char *list, const char *keywords)
{
    SCOPED(word_list) items = {0};
    word_list_split(&items, list);
    VEC_FOR(item, &items.all) {
        if (!name_is_among(*item, keywords))
            return false;
    }
    return items.all.count;
}

static error_t parse_c2c_option(int key, const char *value, struct argp_state *state,
                                struct reading *reading)
{
    if (key == OPTION_COALESCE || (key == 'c' && has_only(value, "pid,tid,iaddr,dso")))
        argument_refuse(state,
                        "perf's -c %s has no counterpart: the verdict needs accesses by member, "
                        "thread and source line, and `--accesses -x,` prints them to be grouped. "
                        "--comms keeps threads by name",
                        value);
    if (key == 'c' || (key == 'd' && !has_only(value, "tot,lcl,rmt,peer")))
        return reading_option(key, value, state, reading);
    if (!name_is_among(value, "tot"))
        argument_refuse(
            state,
            "perf's -d %s has no counterpart: one table has local HitM, remote HitM and "
            "Peer, and is sorted by what they cost together. --dsos keeps binaries by "
            "name",
            value);
    return 0;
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
    case 'G':
    case CALL_GRAPH_KEY:
        call_graph_parse(key, value, state, &chosen->request.callers);
        return 0;
    case 'c':
    case 'd':
    case OPTION_COALESCE:
    case OPTION_DISPLAY:
        return parse_c2c_option(key, value, state, &chosen->reading);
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
    call_graph_mend_words(invocation);
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    request->separator = chosen.reading.separator;
    request->top = chosen.reading.top;
    TRY(reading_form(&chosen.reading, &request->form));
    TRY(call_graph_check(&request->callers, request->form));
    chosen.traffic.keeps_callers = request->callers.is_shown;
    if (request->form == FORM_TEXT && !request->top && !chosen.shows_all)
        request->top = LINES_IN_TEXT;

    OWNED(names) *names = names_new();
    OWNED(sharing) *sharing = sharing_new(chosen.traffic);
    if (request->callers.is_shown && request->callers.merges_lines)
        row_stacks_merge_lines(sharing->traffic.callers);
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
