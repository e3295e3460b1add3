/* memprof doctor */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/perf_options.h"
#include "cli/self_test.h"
#include "present/json.h"
#include "present/text_table.h"
#include "record/checks.h"
#include "record/host.h"

#include <unistd.h>

enum {
    KEY_JSON = 256,
    KEY_SELF_TEST,
};

struct doctor_options {
    bool is_json, runs_self_test;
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

static void fill_self_test(void *context, size_t index, struct cell *cells)
{
    const struct self_test_row *row = &((struct self_test *)context)->rows.items[index];
    *cells++ = cell_text(row->source);
    *cells++ = cell_text(row->check);
    *cells++ = cell_number_if(row->outcome != OUTCOME_NOT_MEASURED, row->outcome == OUTCOME_PASSED);
    *cells++ = cell_text(row->expected);
    *cells = cell_text(row->found);
}

static void fill_self_test_text(void *context, size_t index, struct cell *cells)
{
    fill_self_test(context, index, cells);
    cells[2] = cell_text(!cells[2].text ? "-" : cells[2].number ? "ok" : "FAILED");
}

static void write_self_test(struct self_test *test, struct output *out)
{
    static const struct column text_columns[] = {{.heading = "Source"},
                                                 {.heading = "Check"},
                                                 {.heading = "Result"},
                                                 {.heading = "Expected"},
                                                 {.heading = "Found"}};
    output_end_line(out);
    text_table_write(out,
                     &(struct sheet){text_columns, COUNT_OF(text_columns), test->rows.count,
                                     fill_self_test_text, test},
                     &(struct text_table_options){0});
    if (self_test_has_failed(test))
        output_line(out, STYLE_HOT,
                    "# The self-test failed. If it does so on an idle machine too, please send us "
                    "all of this output.");
    else
        output_line(out, STYLE_BOLD, "# The self-test passed.");
}

/* `test` is NULL if it was not run. */
static void write_json(struct checks *checks, struct self_test *test, struct output *out)
{
    json_begin_document(out);
    if (!checks->source)
        buffer_puts(&out->text, ",\"source\":null");
    else
        buffer_printf(&out->text, ",\"source\":\"%s\"", checks->source->name);
    json_add_table(
        out, "checks",
        &(struct sheet){columns, COUNT_OF(columns), checks->all.count, fill_check, checks});
    static const struct column test_columns[] = {{"source", .format = FORMAT_TEXT},
                                                 {"check", .format = FORMAT_TEXT},
                                                 {"ok", .format = FORMAT_FLAG},
                                                 {"expected", .format = FORMAT_TEXT},
                                                 {"found", .format = FORMAT_TEXT}};
    if (test)
        json_add_table(out, "self_test",
                       &(struct sheet){test_columns, COUNT_OF(test_columns), test->rows.count,
                                       fill_self_test, test});
    json_end_document(out);
}

static void write_after(struct output *out, enum style style, const char *mark, const char *text)
{
    if (out->columns && *text)
        output_paragraph(out, style, mark, text);
    else
        output_line(out, style, "%s%s", mark, text);
}

static void write_text(const struct checks *checks, struct output *out)
{
    OWNED(recording) *host = host_recording_new();
    host_describe(host);
    output_line(out, STYLE_BOLD, "# %s%s%s, Linux %s",
                host->cpu_description ? host->cpu_description : host->arch, host->cpuid ? ", " : "",
                host->cpuid ? host->cpuid : "", host->os_release);
    VEC_FOR(check, &checks->all) {
        OWNED_MEMORY char *mark =
            string_format("%-9s %-4s ", check->name, check->works ? "yes" : "no");
        write_after(out, check->works ? STYLE_GOOD : STYLE_PLAIN, mark, check->detail);
        if (check->remedy)
            write_after(out, STYLE_WARM, "               -> ", check->remedy);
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
    struct doctor_options *options = state->input;
    options->is_json |= key == KEY_JSON;
    options->runs_self_test |= key == KEY_SELF_TEST;
    return key == KEY_JSON || key == KEY_SELF_TEST ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"json", KEY_JSON, .doc = "Print JSON"},
            {"self-test", KEY_SELF_TEST,
             .doc = "Record loops with known answers by each source, and compare; takes seconds"},
            {0}},
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &perf_default_options}, {0}},
    .doc =
        "Shows what you can sample on this machine, and how to mend what you cannot.\v"
        "Examples:\n"
        "  memprof doctor\n"
        "  memprof doctor --self-test\n"
        "  memprof doctor --json | jq -r .source\n\n"
        "The exit status is 1 if `memprof rec CMD` cannot sample at all, or the self-test fails.",
};

struct error *command_doctor(struct invocation *invocation)
{
    struct doctor_options options = {0};
    argp_parse(&parser, invocation->argc, invocation->argv, 0, NULL, &options);
    SCOPED(checks) checks = {0};
    checks_run(&checks);
    SCOPED(self_test) test = {0};
    if (options.runs_self_test)
        TRY(self_test_run_all(&checks, &test));
    SCOPED(output) out = output_to(STDOUT_FILENO);
    if (options.is_json) {
        write_json(&checks, options.runs_self_test ? &test : NULL, &out);
    } else {
        write_text(&checks, &out);
        if (test.rows.count)
            write_self_test(&test, &out);
    }
    invocation->exit_status =
        checks.source && !self_test_has_failed(&test) ? EXIT_SUCCESS : EXIT_FAILURE;
    return output_finish(&out);
}
