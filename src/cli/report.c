/* memprof report: the cost table. */
#include "cli/arguments.h"
#include "cli/call_graph.h"
#include "cli/reading.h"
#include "present/report/report_output.h"

#include <unistd.h>

enum {
    OPTION_PERCENT_LIMIT = 0x100,
    OPTION_TOTAL_PERIOD,
};

struct report_options {
    struct reading reading;
    struct report_request request;
};

static const struct argp_option options[] = {
    {"sort", 's', "KEYS", 0,
     "Group samples by these fields. +KEYS adds to the default: symbol, kind, data, data_object, "
     "type, member, holder and alloc_caller",
     0},
    {"fields", 'F', "FIELDS", 0,
     "Show these columns: any field, overhead, samples, cost, period, accesses, mean_latency, "
     "main_level or main_pattern",
     0},
    CALL_GRAPH_OPTIONS,
    {"top", READING_TOP_KEY, "N", 0, "Show the N costliest objects, or rows, of each event", 0},
    {"percent-limit", OPTION_PERCENT_LIMIT, "P", 0,
     "Leave out objects and rows under P percent; 0 shows all", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0, "Print separated values, such as CSV with -x,", 0},
    {"show-total-period", OPTION_TOTAL_PERIOD, NULL, 0, "Show each row's sum of periods", 0},
    {"show-nr-samples", 'n', NULL, OPTION_HIDDEN, NULL, 0},
    {0},
};

static void report_options_clear(struct report_options *chosen)
{
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct report_options *chosen = state->input;
    switch (key) {
    case 's':
        chosen->request.sort = value;
        break;
    case 'F':
        chosen->request.fields = value;
        break;
    case 'g':
    case 'G':
    case CALL_GRAPH_KEY:
        call_graph_parse(key, value, state, &chosen->request.callers);
        break;
    case OPTION_PERCENT_LIMIT:
        chosen->request.percent_limit = argument_percent(state, "--percent-limit", value);
        chosen->request.has_percent_limit = true;
        break;
    case OPTION_TOTAL_PERIOD:
        chosen->request.shows_period = true;
        break;
    case 'n': /* perf's flag for a column that is always there */
        break;
    default:
        return reading_table_option(key, value, state, &chosen->reading);
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .children = reading_children,
    .help_filter = reading_help_with_fields,
    .doc =
        "Shows which data the recorded program waited for, costliest first: each object, and under "
        "it its members and the code that touched them. With --sort or --fields, one flat table.\v"
        "Examples:\n"
        "  memprof report\n"
        "  memprof report --sort data,srcline --where kind=global --top 10\n"
        "  memprof -t load report --sort symbol,symbol_daddr --json",
};

static void explain_lack_of_stacks(const struct overview *overview)
{
    const char *reason = "no sample has a call stack; record with --call-graph dwarf";
    VEC_FOR(event, &overview->events) {
        if (event->source->no_stack_reason)
            reason = event->source->no_stack_reason;
    }
    warning("%s", reason);
}

struct error *command_report(struct invocation *invocation)
{
    SCOPED(report_options) chosen = {0};
    call_graph_mend_words(invocation);
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    TRY(reading_form(&chosen.reading, &chosen.request.form));
    TRY(call_graph_check(&chosen.request.callers, chosen.request.form));
    chosen.request.wants_advice = chosen.request.wants_objects = true;
    chosen.request.top = chosen.reading.top;

    OWNED(names) *names = names_new();
    OWNED(report) *report = NULL;
    TRY(report_new(&chosen.request, &report));
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, report_sink(report), &overview));
    report_finish(report, &overview);
    if (report->callers && row_stacks_is_empty(report->callers))
        explain_lack_of_stacks(&overview);

    SCOPED(output) out = output_to(STDOUT_FILENO);
    report_write(&out, report, &overview, chosen.reading.separator);
    if (report->hints)
        next_command_write(&out, hints_best(report->hints, &overview), &chosen.reading.carried);
    return output_finish(&out);
}
