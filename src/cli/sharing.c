/* memprof sharing: the cache lines that threads contend for. */
#include "cli/reading.h"
#include "present/sharing/sharing_output.h"

#include <unistd.h>

#define LINES_IN_TEXT 10

enum {
    OPTION_ACCESSES = 0x100,
};

struct sharing_options {
    struct reading reading;
    struct sharing_request request;
};

static const struct argp_option options[] = {
    {"top", READING_TOP_KEY, "N", 0, "Show the N costliest lines (default 10 in text, else all)",
     0},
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
    chosen->request.lists_accesses |= key == OPTION_ACCESSES;
    return key == OPTION_ACCESSES ? 0 : reading_table_option(key, value, state, &chosen->reading);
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
    if (request->form == FORM_TEXT && !request->top)
        request->top = LINES_IN_TEXT;

    OWNED(names) *names = names_new();
    OWNED(sharing) *sharing = sharing_new();
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, sharing_sink(sharing), &overview));
    sharing_finish(sharing, &overview);

    SCOPED(output) out = output_to(STDOUT_FILENO);
    sharing_write(&out, sharing, &overview, request);
    return output_finish(&out);
}
