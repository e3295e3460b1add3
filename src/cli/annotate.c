/* memprof annotate: source and disassembly, with the cost and the data of each access. */
#include "cli/reading.h"
#include "present/annotate/annotation_output.h"

#include <unistd.h>

#define FUNCTIONS_IN_TEXT 5

enum {
    OPTION_ALL = 0x100,
    OPTION_SOURCE_DIR,
};

struct annotate_options {
    struct reading reading;
    struct annotation_request request;
    struct annotation_style style;
};

static const struct argp_option options[] = {
    {"top", READING_TOP_KEY, "N", 0,
     "Show the N costliest functions of each event (default 5 in text, all in JSON)", 0},
    {"symbol", 's', "SYMBOL", 0, "The same as SYMBOL alone", 0},
    {"all", OPTION_ALL, NULL, 0, "Show every instruction, however far from a sample", 0},
    {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for source files under DIR first", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0, "Print the rows as separated values, such as CSV with -x,",
     0},
    {0},
};

static void annotate_options_clear(struct annotate_options *chosen)
{
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct annotate_options *chosen = state->input;
    if (key == OPTION_ALL)
        chosen->style.shows_all = true;
    else if (key == OPTION_SOURCE_DIR)
        chosen->style.source_directory = value;
    else if (key == 's' || (key == ARGP_KEY_ARG && !chosen->request.symbol))
        chosen->request.symbol = value;
    else
        return reading_table_option(key, value, state, &chosen->reading);
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[SYMBOL]",
    .children = reading_children,
    .doc = "Shows a function's source and disassembly, with the cost and the data of each access. "
           "With no SYMBOL, shows the costliest functions.\v"
           "Examples:\n"
           "  memprof annotate\n"
           "  memprof annotate mat_column --where data=aa",
};

static struct error *refuse_symbol(const struct annotation *annotation,
                                   const struct overview *overview)
{
    OWNED_MEMORY char *nearest = annotation_nearest_name(annotation);
    OWNED_MEMORY char *hint = nearest ? string_format("did you mean '%s'?", nearest)
                                      : string_copy("`memprof report --sort symbol` lists those "
                                                    "with samples");
    return error_new("no sample%s is in a function called '%s'; %s",
                     overview->is_filtered ? " that the filters keep" : "",
                     annotation->request.symbol, hint);
}

struct error *command_annotate(struct invocation *invocation)
{
    SCOPED(annotate_options) chosen = {0};
    struct annotation_request *request = &chosen.request;
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    chosen.request.top = chosen.reading.top;
    if (chosen.style.source_directory && access(chosen.style.source_directory, X_OK) != 0)
        return error_errno("cannot use --source-dir %s", chosen.style.source_directory);
    enum output_form form = FORM_TEXT;
    TRY(reading_form(&chosen.reading, &form));
    bool is_text = form == FORM_TEXT;
    request->uses_shown_values = is_text;
    request->lists_unsampled = is_text || request->symbol || chosen.style.shows_all;
    if (is_text && !request->top)
        request->top = FUNCTIONS_IN_TEXT;

    OWNED(names) *names = names_new();
    OWNED(annotation) *annotation = annotation_new(request, names);
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, annotation_sink(annotation), &overview));
    annotation_finish(annotation, &overview);
    if (request->symbol && !annotation->shown.count)
        return refuse_symbol(annotation, &overview);

    SCOPED(output) out = output_to(STDOUT_FILENO);
    if (is_text)
        annotation_write_text(&out, annotation, &overview, &chosen.style);
    else
        annotation_write_table(&out, annotation, &overview, form, chosen.reading.separator);
    return output_finish(&out);
}
