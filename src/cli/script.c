/* memprof script: one line for each sample. */
#include "present/script/script.h"
#include "cli/reading.h"

#include <unistd.h>

struct script_options {
    struct reading reading;
    struct script_request request;
};

static const struct argp_option options[] = {
    {"fields", 'F', "FIELDS", 0, "Print these fields, or `stack`. +FIELDS adds to the default", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0, "Print separated values, such as CSV with -x,", 0},
    {"call-graph", 'g', NULL, 0, "Print each stack under its sample, with source lines", 0},
    {"hide-call-graph", 'G', NULL, 0, "Leave out the call stacks", 0},
    {0},
};

static void script_options_clear(struct script_options *chosen)
{
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct script_options *chosen = state->input;
    switch (key) {
    case 'F':
        chosen->request.fields = value;
        break;
    case 'g':
    case 'G':
        chosen->request.stacks = key == 'g' ? SCRIPT_STACKS_BELOW : SCRIPT_STACKS_HIDDEN;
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
    .doc = "Prints one line for each sample, in time order. JSON and -x have every field.\v"
           "Examples:\n"
           "  memprof script --json > samples.jsonl\n"
           "  memprof script -F time,addr,data_symbol --where variable=aa",
};

struct error *command_script(struct invocation *invocation)
{
    SCOPED(script_options) chosen = {0};
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    enum output_form form = FORM_TEXT;
    TRY(reading_form(&chosen.reading, &form));
    chosen.request.is_json = form == FORM_JSON || form == FORM_JSON_LINES;
    chosen.request.separator = chosen.reading.separator;

    OWNED(names) *names = names_new();
    SCOPED(output) out = output_to(STDOUT_FILENO);
    chosen.reading.replay.hides_progress = isatty(STDOUT_FILENO);
    chosen.reading.replay.heading = HEADING_NONE;
    chosen.reading.replay.itrace.lists_samples = true;
    OWNED(script) *script = NULL;
    TRY(script_new(&chosen.request, &out, &script));
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, script_sink(script), &overview));
    return output_finish(&out);
}
