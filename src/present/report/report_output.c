#include "present/report/report_output.h"

#include "present/heading.h"
#include "present/json.h"
#include "present/readable.h"
#include "present/report/coverage_output.h"
#include "present/report/report_sheet.h"
#include "present/separated.h"
#include "present/text_table.h"

static void write_rows_left_out(struct output *out, const struct report *report,
                                const struct event_overview *event, struct row_range all,
                                size_t shown)
{
    uint64_t cost = 0;
    for (size_t i = shown; i < all.count; i++)
        cost += grouping_row(report->grouping, all.first + i).totals->amount.cost;
    if (shown < all.count)
        output_line(out, STYLE_FAINT, "# %s more row%s: %s", phrase_count(all.count - shown).text,
                    all.count - shown == 1 ? "" : "s", phrase_share(cost, event->kept.cost).text);
}

static void write_callers(void *context, size_t index, struct output *out)
{
    struct report_sheet *rows = context;
    struct row row = report_sheet_row(rows, index);
    callers_text_write(&rows->trees, out, row.id, row.totals->amount.cost,
                       rows->overview->events.items[row.event_index].kept.cost);
}

static void write_portions(struct output *out, const char *title, const struct portions *portions,
                           uint64_t whole)
{
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "# Cost by %s:", title);
    VEC_FOR(portion, &portions->all) {
        size_t fitting = line.size;
        buffer_printf(&line, "%s %s %s", portion == portions->all.items ? "" : ",", portion->name,
                      phrase_share(portion->cost, whole).text);
        if (line.size > PAGE_COLUMNS) {
            line.size = fitting;
            break;
        }
    }
    output_line(out, STYLE_PLAIN, "%s", buffer_text(&line));
}

static void write_breakdown(struct output *out, const struct report *report, uint32_t event_index,
                            uint64_t whole)
{
    static const char *const titles[] = {
        [PART_LEVEL] = "level", [PART_SNOOP] = "snoop", [PART_TLB] = "TLB"};
    for (unsigned part = 0; part < COUNT_OF(titles); part++) {
        SCOPED(portions) portions = breakdown_portions(&report->breakdown, event_index, part);
        if (portions.all.count)
            write_portions(out, titles[part], &portions, whole);
    }
}

static void write_section(struct output *out, const struct report *report,
                          const struct overview *overview, uint32_t event_index)
{
    const struct event_overview *event = &overview->events.items[event_index];
    heading_write_event(out, overview, event);
    coverage_write_text(out, report, overview, event_index);
    write_breakdown(out, report, event_index, event->kept.cost);
    SCOPED(report_sheet) rows = report_sheet_make(report, overview);
    report_sheet_add_event(&rows, event_index);
    struct sheet sheet = report_sheet_view(&rows, event->cost_unit);
    struct text_table_options options = {out->columns, report->callers ? write_callers : NULL,
                                         NULL};
    if (!options.columns && report->is_default)
        options.columns = PAGE_COLUMNS;
    if (sheet.row_count)
        text_table_write(out, &sheet, &options);
    write_rows_left_out(out, report, event, grouping_rows_of_event(report->grouping, event_index),
                        sheet.row_count);
}

static void write_text(struct output *out, const struct report *report,
                       const struct overview *overview)
{
    bool has_section = false;
    for (uint32_t i = 0; i < overview->events.count; i++) {
        if (!overview->events.items[i].all.samples && !overview->events.items[i].lost)
            continue;
        if (has_section)
            output_end_line(out);
        write_section(out, report, overview, i);
        has_section = true;
    }
    if (!has_section)
        heading_write_no_samples(out);
}

void report_write(struct output *out, const struct report *report, const struct overview *overview,
                  const char *separator)
{
    if (report->request.form == REPORT_TEXT) {
        write_text(out, report, overview);
        return;
    }
    SCOPED(report_sheet) rows = report_sheet_make(report, overview);
    for (uint32_t i = 0; i < overview->events.count; i++)
        report_sheet_add_event(&rows, i);
    struct sheet sheet = report_sheet_view(&rows, COST_EVENTS);
    if (report->request.form == REPORT_SEPARATED) {
        separated_write_sheet(out, &sheet, separator);
    } else if (report->request.form == REPORT_JSON_LINES) {
        json_write_lines(out, &sheet);
    } else {
        json_begin_document(out);
        heading_add_json(out, overview);
        coverage_add_json(out, report, overview);
        json_add_table(out, "rows", &sheet);
        json_end_document(out);
    }
}
