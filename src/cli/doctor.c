/* memprof doctor */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "present/json.h"
#include "record/checkup.h"
#include "record/host.h"

#include <unistd.h>

enum {
    KEY_JSON = 256,
};

static const struct column columns[] = {
    {"name", .format = FORMAT_TEXT},
    {"ok", .format = FORMAT_FLAG},
    {"detail", .format = FORMAT_TEXT},
    {"remedy", .format = FORMAT_TEXT},
};

static void fill_finding(void *context, size_t row, struct cell *cells)
{
    const struct finding *finding = &((struct checkup *)context)->findings.items[row];
    *cells++ = cell_text(finding->name);
    *cells++ = cell_number(finding->works);
    *cells++ = cell_text(finding->detail);
    *cells = cell_text(finding->remedy);
}

static void write_json(struct checkup *checkup, struct output *out)
{
    json_begin_document(out);
    if (!checkup->source)
        buffer_puts(&out->text, ",\"source\":null");
    else
        buffer_printf(&out->text, ",\"source\":\"%s\"", checkup->source->name);
    json_add_table(out, "checks",
                   &(struct sheet){columns, COUNT_OF(columns), checkup->findings.count,
                                   fill_finding, checkup});
    json_end_document(out);
}

static void write_text(const struct checkup *checkup, struct output *out)
{
    OWNED(recording) *host = recording_new();
    host_describe(host);
    output_line(out, STYLE_BOLD, "# %s, Linux %s",
                host->cpu_description ? host->cpu_description : host->arch, host->os_release);
    VEC_FOR(finding, &checkup->findings) {
        output_line(out, finding->works ? STYLE_GOOD : STYLE_PLAIN, "%-9s %-4s %s", finding->name,
                    finding->works ? "yes" : "no", finding->detail);
        if (finding->remedy)
            output_line(out, STYLE_WARM, "%-14s -> %s", "", finding->remedy);
    }
    if (!checkup->source)
        output_line(out, STYLE_HOT, "# `memprof rec CMD` cannot sample here.");
    else
        output_line(out, STYLE_BOLD, "# `memprof rec CMD` will use the source %s.",
                    checkup->source->name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_ARG)
        argument_refuse(state, "unexpected argument '%s'", text);
    if (key != KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"json", KEY_JSON, .doc = "Print JSON"}, {0}},
    .parser = parse_option,
    .doc = "Shows what you can sample on this machine, and how to mend what you cannot.\v"
           "Examples:\n"
           "  memprof doctor\n"
           "  memprof doctor --json | jq -r .source\n\n"
           "The exit status is 1 if `memprof rec CMD` cannot sample at all.",
};

struct error *command_doctor(struct invocation *invocation)
{
    bool is_json = false;
    argp_parse(&parser, invocation->argc, invocation->argv, 0, NULL, &is_json);
    SCOPED(checkup) checkup = {0};
    checkup_run(&checkup);
    SCOPED(output) out = output_to(STDOUT_FILENO);
    if (is_json)
        write_json(&checkup, &out);
    else
        write_text(&checkup, &out);
    invocation->exit_status = checkup.source ? EXIT_SUCCESS : EXIT_FAILURE;
    return output_finish(&out);
}
