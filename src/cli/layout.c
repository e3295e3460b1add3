/* memprof layout: a type's members, with the cost of each. */
#include "cli/arguments.h"
#include "cli/reading.h"
#include "present/layout/layout_output.h"

#include <unistd.h>

enum {
    OPTION_NTH = 0x100,
};

struct layout_options {
    struct reading reading;
    struct layout_request request;
    struct buffer type;
};

static const struct argp_option options[] = {
    {"top", READING_TOP_KEY, "N", 0, "With no TYPE, show the N costliest of each event", 0},
    {"nth", OPTION_NTH, "N", 0, "Of several types that TYPE may mean, show the Nth", 0},
    READING_JSON_OPTIONS,
    {"field-separator", 'x', "SEP", 0,
     "Print the members as separated values, such as CSV with -x,", 0},
    {0},
};

static void layout_options_clear(struct layout_options *chosen)
{
    reading_clear(&chosen->reading);
    buffer_clear(&chosen->type);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct layout_options *chosen = state->input;
    switch (key) {
    case OPTION_NTH:
        chosen->request.nth = argument_number(state, "--nth", value, 1, UINT64_MAX);
        break;
    case ARGP_KEY_ARG: /* `struct order` needs no quotes */
        buffer_printf(&chosen->type, "%s%s", chosen->type.size ? " " : "", value);
        break;
    default:
        return reading_table_option(key, value, state, &chosen->reading);
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[TYPE]",
    .children = reading_children,
    .doc = "Shows a struct's members, holes and cache lines with the cost of each member, and how "
           "to lay it out better. With no TYPE, shows the costliest ones.\v"
           "Examples:\n"
           "  memprof layout\n"
           "  memprof layout struct order --symbols total_value",
};

static struct error *check_choice(const struct layouts *layouts,
                                  const struct layout_request *request)
{
    size_t count = layouts->candidates.count;
    if (!count)
        return error_new("no struct, class or union is called '%s' in the recorded binaries' debug "
                         "information; `memprof layout` shows the costliest",
                         request->type);
    if (layouts->shown.count && (count == 1 || request->nth))
        return NULL;
    notice("'%s' may mean:", request->type);
    for (size_t i = 0; i < count; i++) {
        OWNED_MEMORY char *description = layout_describe_candidate(layouts->candidates.items[i]);
        notice("  %zu. %s", i + 1, description);
    }
    if (request->nth)
        return error_new("--nth must be one of those numbers");
    if (!layouts->shown.count)
        return error_new("'%s' is ambiguous; choose with --nth N", request->type);
    notice("showing the first; --nth N chooses another");
    return NULL;
}

struct error *command_layout(struct invocation *invocation)
{
    SCOPED(layout_options) chosen = {0};
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    chosen.request.top = chosen.reading.top;
    enum output_form form = FORM_TEXT;
    TRY(reading_form(&chosen.reading, &form));
    chosen.request.type = chosen.type.size ? buffer_text(&chosen.type) : NULL;
    if (chosen.request.nth && !chosen.request.type)
        return error_usage("--nth needs a TYPE");

    OWNED(names) *names = names_new();
    OWNED(layouts) *layouts = layouts_new(&chosen.request, names);
    SCOPED(overview) overview = {0};
    TRY(replay_run(&chosen.reading.replay, names, layouts_sink(layouts), &overview));
    layouts_finish(layouts, &overview);
    if (chosen.request.type)
        TRY(check_choice(layouts, &chosen.request));

    SCOPED(output) out = output_to(STDOUT_FILENO);
    if (form == FORM_TEXT)
        layouts_write_text(&out, layouts, &overview);
    else if (form == FORM_JSON)
        layouts_write_json(&out, layouts, &overview);
    else
        layouts_write_members(&out, layouts, &overview, chosen.reading.separator);
    return output_finish(&out);
}
