/* memprof doctor */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "present/json.h"
#include "record/checks.h"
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

static void fill_check(void *context, size_t row, struct cell *cells)
{
    const struct check *check = &((struct checks *)context)->all.items[row];
    *cells++ = cell_text(check->name);
    *cells++ = cell_number(check->works);
    *cells++ = cell_text(check->detail);
    *cells = cell_text(check->remedy);
}

static void write_json(struct checks *checks, struct output *out)
{
    json_begin_document(out);
    if (!checks->source)
        buffer_puts(&out->text, ",\"source\":null");
    else
        buffer_printf(&out->text, ",\"source\":\"%s\"", checks->source->name);
    json_add_table(
        out, "checks",
        &(struct sheet){columns, COUNT_OF(columns), checks->all.count, fill_check, checks});
    json_end_document(out);
}

static void write_text(const struct checks *checks, struct output *out)
{
    OWNED(recording) *host = recording_new();
    host_describe(host);
    output_line(out, STYLE_BOLD, "# %s, Linux %s",
                host->cpu_description ? host->cpu_description : host->arch, host->os_release);
    VEC_FOR(check, &checks->all) {
        output_line(out, check->works ? STYLE_GOOD : STYLE_PLAIN, "%-9s %-4s %s", check->name,
                    check->works ? "yes" : "no", check->detail);
        if (check->remedy)
            output_line(out, STYLE_WARM, "%-14s -> %s", "", check->remedy);
    }
    if (!checks->source)
        output_line(out, STYLE_HOT, "# `memprof rec CMD` cannot sample here.");
    else
        output_line(out, STYLE_BOLD, "# `memprof rec CMD` will use the source %s.",
                    checks->source->name);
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
    SCOPED(checks) checks = {0};
    checks_run(&checks);
    SCOPED(output) out = output_to(STDOUT_FILENO);
    if (is_json)
        write_json(&checks, &out);
    else
        write_text(&checks, &out);
    invocation->exit_status = checks.source ? EXIT_SUCCESS : EXIT_FAILURE;
    return output_finish(&out);
}
