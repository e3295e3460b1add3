#include "cli/dry_run.h"

#include "present/json.h"
#include "record/events/plan_text.h"

#include <unistd.h>

static const struct column columns[] = {
    {"name", .format = FORMAT_TEXT},           {"pmu", .format = FORMAT_TEXT},
    {"leader", .format = FORMAT_TEXT},         {"type", .format = FORMAT_NUMBER},
    {"config", .format = FORMAT_ADDRESS},      {"config1", .format = FORMAT_ADDRESS},
    {"config2", .format = FORMAT_ADDRESS},     {"bp_type", .format = FORMAT_NUMBER},
    {"precise_ip", .format = FORMAT_NUMBER},   {"sample_period", .format = FORMAT_NUMBER},
    {"sample_freq", .format = FORMAT_NUMBER},  {"exclude_user", .format = FORMAT_FLAG},
    {"exclude_kernel", .format = FORMAT_FLAG}, {"call_graph", .format = FORMAT_TEXT},
    {"max_stack", .format = FORMAT_NUMBER},    {"sample_stack_user", .format = FORMAT_NUMBER},
    {"cpus", .format = FORMAT_TEXT},           {"sample_type", .format = FORMAT_JSON},
    {"read_format", .format = FORMAT_JSON},    {"branch_sample_type", .format = FORMAT_JSON},
};

#define FIELD(name)                                                                                \
    {                                                                                              \
        PERF_SAMPLE_##name, #name                                                                  \
    }
/** A list of them ends with a zero. */
struct named_bit {
    uint64_t bit;
    const char *name;
};

static const struct named_bit sample_fields[] = {
    FIELD(IP),
    FIELD(TID),
    FIELD(TIME),
    FIELD(ADDR),
    FIELD(CALLCHAIN),
    FIELD(CPU),
    FIELD(PERIOD),
    FIELD(REGS_USER),
    FIELD(STACK_USER),
    FIELD(DATA_SRC),
    FIELD(IDENTIFIER),
    FIELD(REGS_INTR),
    FIELD(PHYS_ADDR),
    FIELD(CGROUP),
    FIELD(DATA_PAGE_SIZE),
    FIELD(WEIGHT),
    FIELD(WEIGHT_STRUCT),
    FIELD(RAW),
    FIELD(BRANCH_STACK),
    {0},
};
static const struct named_bit read_fields[] = {
    {PERF_FORMAT_TOTAL_TIME_ENABLED, "TOTAL_TIME_ENABLED"},
    {PERF_FORMAT_TOTAL_TIME_RUNNING, "TOTAL_TIME_RUNNING"},
    {PERF_FORMAT_LOST, "LOST"},
    {0}};
static const struct named_bit branch_fields[] = {{PERF_SAMPLE_BRANCH_USER, "USER"},
                                                 {PERF_SAMPLE_BRANCH_CALL_STACK, "CALL_STACK"},
                                                 {PERF_SAMPLE_BRANCH_NO_FLAGS, "NO_FLAGS"},
                                                 {PERF_SAMPLE_BRANCH_NO_CYCLES, "NO_CYCLES"},
                                                 {0}};

struct event_rows {
    const struct plan *plan;
    bool is_json;
    struct buffer cpus, fields, read_fields, branch_fields;
};

static void event_rows_clear(struct event_rows *rows)
{
    buffer_clear(&rows->cpus);
    buffer_clear(&rows->fields);
    buffer_clear(&rows->read_fields);
    buffer_clear(&rows->branch_fields);
}

static const char *list_cpus(const struct cpu_list *cpus, struct buffer *out)
{
    const unsigned *numbers = cpus->numbers.items;
    out->size = 0;
    for (size_t first = 0, last = 0; first < cpus->numbers.count; first = ++last) {
        while (last + 1 < cpus->numbers.count && numbers[last + 1] == numbers[last] + 1)
            last++;
        buffer_printf(out, "%s%u", first ? "," : "", numbers[first]);
        if (last > first)
            buffer_printf(out, "-%u", numbers[last]);
    }
    return buffer_text(out);
}

static const char *list_fields(const struct named_bit *field, uint64_t bits, bool is_json,
                               struct buffer *out)
{
    if (!bits)
        return NULL;
    const char *separator = is_json ? "[\"" : "";
    out->size = 0;
    for (; field->bit; field++) {
        if (bits & field->bit) {
            buffer_printf(out, "%s%s", separator, field->name);
            separator = is_json ? "\",\"" : "|";
        }
    }
    buffer_puts(out, is_json ? "\"]" : "");
    return buffer_text(out);
}

static const char *const call_graph_names[] = {[CALL_GRAPH_DWARF] = "dwarf",
                                               [CALL_GRAPH_FRAME_POINTER] = "fp",
                                               [CALL_GRAPH_LBR] = "lbr",
                                               [CALL_GRAPH_NONE] = "none"};

static void fill_event(void *context, size_t row, struct cell *cells)
{
    struct event_rows *rows = context;
    const struct planned_event *events = rows->plan->events.items, *event = &events[row];
    const struct perf_event_attr *attr = &event->attr;
    const struct cell values[COUNT_OF(columns)] = {
        cell_text(event->name),
        cell_text(event->pmu),
        cell_text(event->leader == NO_LEADER ? NULL : events[event->leader].name),
        cell_number(attr->type),
        cell_number(attr->config),
        cell_number(attr->config1),
        cell_number(attr->config2),
        cell_number_if(attr->bp_type, attr->bp_type),
        cell_number(attr->precise_ip),
        cell_number_if(!attr->freq, attr->sample_period),
        cell_number_if(attr->freq, attr->sample_freq),
        cell_number(attr->exclude_user),
        cell_number(attr->exclude_kernel),
        cell_text(call_graph_names[event->call_graph]),
        cell_number_if(attr->sample_max_stack, attr->sample_max_stack),
        cell_number_if(attr->sample_stack_user, attr->sample_stack_user),
        cell_text(list_cpus(&event->cpus, &rows->cpus)),
        cell_text(list_fields(sample_fields, attr->sample_type, rows->is_json, &rows->fields)),
        cell_text(list_fields(read_fields, attr->read_format, rows->is_json, &rows->read_fields)),
        cell_text(list_fields(branch_fields, attr->branch_sample_type, rows->is_json,
                              &rows->branch_fields)),
    };
    memcpy(cells, values, sizeof values);
}

static void write_json(const struct plan *plan, const struct sheet *sheet, struct output *out)
{
    json_begin_document(out);
    if (!plan->source)
        buffer_puts(&out->text, ",\"source\":null");
    else
        buffer_printf(&out->text, ",\"source\":\"%s\"", plan->source->name);
    json_add_table(out, "events", sheet);
    json_end_document(out);
}

static void write_text(const struct plan *plan, const struct sheet *sheet, struct output *out)
{
    SCOPED(buffer) text = {0};
    plan_describe(plan, &text);
    output_line(out, STYLE_PLAIN, "%s", buffer_text(&text));
    for (size_t row = 0; row < sheet->row_count; row++) {
        struct cell cells[COUNT_OF(columns)];
        sheet->fill(sheet->context, row, cells);
        output_end_line(out);
        output_line(out, STYLE_BOLD, "%s", cells[0].text);
        for (size_t i = 1; i < COUNT_OF(columns); i++) {
            text.size = 0;
            cell_append_exact(&text, columns[i].format, cells[i]);
            if (cells[i].text)
                output_line(out, STYLE_PLAIN, "  %-18s %s", columns[i].name, buffer_text(&text));
        }
    }
}

struct error *dry_run_print(const struct record_options *options)
{
    SCOPED(plan) plan = {0};
    TRY(plan_draft(options, &plan));
    plan_print_notes(&plan, options->is_quiet);
    SCOPED(event_rows) rows = {.plan = &plan, .is_json = options->is_json};
    /* The sideband, which comes last, is the same in every plan. */
    struct sheet sheet = {columns, COUNT_OF(columns), plan.events.count - 1, fill_event, &rows};
    SCOPED(output) out = output_to(STDOUT_FILENO);
    (options->is_json ? write_json : write_text)(&plan, &sheet, &out);
    return output_finish(&out);
}
