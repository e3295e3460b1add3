#include "present/report/report_output.h"

#include "analyze/report/report.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/output.h"
#include "present/readable.h"
#include "present/report/advice_output.h"
#include "present/report/callers.h"
#include "present/report/object_table.h"
#include "present/report/summary_lines.h"
#include "present/separated.h"
#include "present/sheet.h"
#include "present/text_table.h"

#define COLUMNS_BEFORE_REASONS 6

struct report_sheet {
    const struct report *report;
    const struct overview *overview;
    VEC(struct column) columns;
    VEC(struct row_range) ranges;
    struct callers_json callers;
    struct callers_text trees;
};

/* Borrows both. It has no rows yet. */
static struct report_sheet report_sheet_make(const struct report *report,
                                             const struct overview *overview)
{
    return (struct report_sheet){
        report, overview, .trees.walk = {report->callers, .options = report->request.callers}};
}

static void report_sheet_clear(struct report_sheet *rows)
{
    vec_clear(&rows->columns);
    vec_clear(&rows->ranges);
    callers_json_clear(&rows->callers);
    callers_text_clear(&rows->trees);
}

/* Adds the rows of an event that the report's limits keep. */
static void report_sheet_add_event(struct report_sheet *rows, uint32_t event_index)
{
    vec_push(&rows->ranges, report_rows(rows->report, rows->overview, event_index));
}

static struct row report_sheet_row(const struct report_sheet *rows, size_t index)
{
    const struct row_range *range = rows->ranges.items;
    for (; index >= range->count; range++)
        index -= range->count;
    return grouping_row(rows->report->grouping, range->first + index);
}

static struct column describe(const struct report *report, const struct report_column *column,
                              enum cost_unit unit)
{
    static const struct column measures[] = {
        [MEASURE_EVENT] = {"event", "Event", FORMAT_TEXT, false},
        [MEASURE_SHARE] = {"share", "Overhead", FORMAT_SHARE, false},
        [MEASURE_SAMPLES] = {"samples", "Samples", FORMAT_NUMBER, false},
        [MEASURE_COST] = {"cost", "Cost", FORMAT_NUMBER, false},
        [MEASURE_PERIOD] = {"total_period", "Period", FORMAT_NUMBER, false},
        [MEASURE_MEAN_LATENCY] = {"mean_latency", "Mean Lat", FORMAT_REAL, false},
        [MEASURE_LATENCY_UNIT] = {"latency_unit", "Lat Unit", FORMAT_TEXT, false},
        [MEASURE_ACCESSES] = {"accesses", "Accesses", FORMAT_AMOUNT, false},
        [MEASURE_STACKS] = {"stacks", "Stacks", FORMAT_JSON, false},
        [MEASURE_MAIN_LEVEL] = {"main_level", "Level", FORMAT_TEXT, false},
        [MEASURE_MAIN_PATTERN] = {"main_pattern", "Pattern", FORMAT_TEXT, false},
        [MEASURE_STRIDE] = {"stride", "Stride", FORMAT_SIGNED, false},
        [MEASURE_FOOTPRINT] = {"footprint", "Footprint", FORMAT_BYTES, false},
        [MEASURE_MIXED] = {"mixed", "Mixed", FORMAT_FLAG, false},
        [MEASURE_LOWEST_OFFSET] = {"data_offset_min", "From", FORMAT_OFFSET, false},
        [MEASURE_HIGHEST_OFFSET] = {"data_offset_max", "To", FORMAT_OFFSET, false},
    };
    struct column description = measures[column->measure];
    if (column->measure == MEASURE_NONE) {
        const struct field *field = report->keys.all.items[column->key];
        description = (struct column){field->name, field->heading, .format = field->format};
    } else if (column->measure == MEASURE_COST) {
        description.format = readable_cost_format(unit);
    }
    description.is_optional = column->is_optional;
    return description;
}

static struct cell value_of(struct report_sheet *rows, const struct report_column *column,
                            const struct row *row)
{
    const struct event_overview *event = &rows->overview->events.items[row->event_index];
    const struct totals *totals = row->totals;
    switch (column->measure) {
    case MEASURE_EVENT:
        return cell_text(event->name);
    case MEASURE_SHARE:
        return event->kept.cost ? cell_ratio(totals->amount.cost, event->kept.cost)
                                : cell_ratio(totals->amount.samples, event->kept.samples);
    case MEASURE_SAMPLES:
        return cell_number(totals->amount.samples);
    case MEASURE_COST:
        return cell_number(totals->amount.cost);
    case MEASURE_PERIOD:
        return cell_number(totals->period);
    case MEASURE_MEAN_LATENCY:
        return totals_mean_latency(totals);
    case MEASURE_LATENCY_UNIT:
        return latency_unit_of(totals_mean_latency(totals));
    case MEASURE_ACCESSES:
        return executions_accesses(totals->executions);
    case MEASURE_STACKS:
        return cell_text(
            callers_json_text(&rows->callers, rows->report->callers, row->id, event->kept.cost));
    case MEASURE_MAIN_LEVEL:
        return cell_text(row_main_level(row->details));
    case MEASURE_MAIN_PATTERN:
        return cell_text(access_pattern_name(row_behaviour(row->details).pattern));
    case MEASURE_STRIDE:
        return cell_nonzero((uint64_t)row_behaviour(row->details).stride);
    case MEASURE_FOOTPRINT:
        return cell_nonzero(row_behaviour(row->details).footprint);
    case MEASURE_MIXED:
        return cell_number(row_is_mixed(row->details));
    case MEASURE_LOWEST_OFFSET:
        return cell_number_if(row->details->has_offsets, row->details->lowest_offset);
    case MEASURE_HIGHEST_OFFSET:
        return cell_number_if(row->details->has_offsets, row->details->highest_offset);
    default:
        return row->keys[column->key];
    }
}

static void fill(void *context, size_t index, struct cell *cells)
{
    struct report_sheet *rows = context;
    struct row row = report_sheet_row(rows, index);
    VEC_FOR(column, &rows->report->columns)
        *cells++ = value_of(rows, column, &row);
}

/* Borrows `rows`. In text, costs are in this unit. */
static struct sheet report_sheet_view(struct report_sheet *rows, enum cost_unit unit)
{
    rows->columns.count = 0;
    VEC_FOR(column, &rows->report->columns)
        vec_push(&rows->columns, describe(rows->report, column, unit));
    struct sheet sheet = {rows->columns.items, rows->columns.count, 0, fill, rows};
    VEC_FOR(range, &rows->ranges)
        sheet.row_count += range->count;
    return sheet;
}

struct covered_events {
    const struct report *report;
    const struct overview *overview;
};

static void fill_coverage(void *context, size_t row, struct cell *cells)
{
    const struct covered_events *events = context;
    struct coverage coverage = report_coverage(events->report, (uint32_t)row);
    *cells++ = cell_text(events->overview->events.items[row].name);
    *cells++ = cell_number(coverage.accesses);
    *cells++ = cell_number(coverage.with_object);
    *cells++ = cell_number(coverage.with_type);
    *cells++ = cell_number(coverage.on_heap);
    *cells++ = cell_number_if(events->report->names_holders, coverage.with_holder);
    for (enum unresolved reason = RESOLVED + 1; reason < UNRESOLVED_COUNT; reason++)
        *cells++ = cell_number(coverage.unresolved[reason]);
}

static void coverage_add_json(struct output *out, const struct report *report,
                              const struct overview *overview)
{
    struct column columns[COLUMNS_BEFORE_REASONS + UNRESOLVED_COUNT - 1] = {
        {"event", .format = FORMAT_TEXT},         {"access_cost", .format = FORMAT_NUMBER},
        {"object_cost", .format = FORMAT_NUMBER}, {"type_cost", .format = FORMAT_NUMBER},
        {"heap_cost", .format = FORMAT_NUMBER},   {"holder_cost", .format = FORMAT_NUMBER}};
    for (enum unresolved reason = RESOLVED + 1; reason < UNRESOLVED_COUNT; reason++)
        columns[COLUMNS_BEFORE_REASONS + reason - 1] =
            (struct column){unresolved_name(reason), .format = FORMAT_NUMBER};
    struct covered_events events = {report, overview};
    if (report->names_types)
        json_add_table(out, "coverage",
                       &(struct sheet){columns, COUNT_OF(columns), overview->events.count,
                                       fill_coverage, &events});
}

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

static void write_rows(struct output *out, const struct report *report,
                       const struct overview *overview, uint32_t event_index)
{
    const struct event_overview *event = &overview->events.items[event_index];
    SCOPED(report_sheet) rows = report_sheet_make(report, overview);
    report_sheet_add_event(&rows, event_index);
    struct sheet sheet = report_sheet_view(&rows, event->cost_unit);
    spread_objects_write(out, report, event, event_index);
    if (sheet.row_count)
        text_table_write(
            out, &sheet,
            &(struct text_table_options){report->is_default ? output_width(out) : out->columns,
                                         .after_row = report->callers ? write_callers : NULL});
    write_rows_left_out(out, report, event, grouping_rows_of_event(report->grouping, event_index),
                        sheet.row_count);
}

static void write_section(struct output *out, const struct report *report,
                          const struct overview *overview, uint32_t event_index)
{
    const struct event_overview *event = &overview->events.items[event_index];
    heading_write_event(out, overview, event);
    coverage_write_text(out, report_coverage(report, event_index), event, report->names_holders);
    breakdown_write_text(out, &report->breakdown, event, event_index);
    SCOPED(report_objects) objects = {0};
    if (report->lists_objects)
        objects = report_objects_of(report, event_index);
    if (objects.data_count)
        object_table_write(out, report, event, &objects);
    else
        write_rows(out, report, overview, event_index);
    if (report->advice)
        advice_write_text(out, report->advice, overview, event_index);
}

static void write_text(struct output *out, const struct report *report,
                       const struct overview *overview)
{
    bool has_section = false;
    heading_write_notes(out, overview);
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
    if (report->request.form == FORM_TEXT) {
        write_text(out, report, overview);
        return;
    }
    SCOPED(report_sheet) rows = report_sheet_make(report, overview);
    for (uint32_t i = 0; i < overview->events.count; i++)
        report_sheet_add_event(&rows, i);
    struct sheet sheet = report_sheet_view(&rows, COST_EVENTS);
    if (report->request.form == FORM_SEPARATED) {
        separated_write_sheet(out, &sheet, separator);
    } else if (report->request.form == FORM_JSON_LINES) {
        json_write_lines(out, &sheet);
    } else {
        json_begin_document(out);
        heading_add_json(out, overview);
        coverage_add_json(out, report, overview);
        json_add_table(out, "rows", &sheet);
        if (report->advice)
            advice_add_json(out, report->advice, overview);
        json_end_document(out);
    }
}
