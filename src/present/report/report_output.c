#include "present/report/report_output.h"

#include "analyze/report/report.h"
#include "present/behaviour_cells.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/output.h"
#include "present/readable.h"
#include "present/report/advice_output.h"
#include "present/report/callers.h"
#include "present/report/summary_lines.h"
#include "present/separated.h"
#include "present/sheet.h"
#include "present/text_table.h"

#define COLUMNS_BEFORE_REASONS 6
#define SPARE_COLUMNS 7
/* A mixed row with this share of the cost is followed by its phases. */
#define LEAST_SHARE_WITH_PHASES 0.02

/** A line of the default table, where it shows estimates. */
struct line {
    size_t position;               /* of its row in the grouping */
    const struct row_phase *phase; /* NULL for the row itself */
    bool is_last;                  /* of its row */
};

struct report_sheet {
    const struct report *report;
    const struct overview *overview;
    VEC(struct column) columns;
    VEC(struct row_range) ranges;
    VEC(struct line) lines; /* if there are any, they are the sheet's rows */
    struct shown_behaviour shown;
    struct buffer data_range;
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
    vec_clear(&rows->lines);
    buffer_clear(&rows->data_range);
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
    if (rows->lines.count)
        return grouping_row(rows->report->grouping, rows->lines.items[index].position);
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
        [MEASURE_DATA_RANGE] = {"data", "Data Symbol", FORMAT_TEXT, false},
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

/* Offsets into a whole mapping tell a reader nothing, and nor does that of a scalar local. */
static struct cell data_range(struct buffer *text, struct cell data,
                              const struct row_details *details)
{
    if (!details->has_offsets || !details->is_object ||
        (details->kind == KIND_STACK && !details->highest_offset))
        return data;
    text->size = 0;
    cell_append_exact(text, FORMAT_PLACE,
                      (struct cell){data.text, .number = details->lowest_offset});
    if (details->highest_offset > details->lowest_offset) {
        buffer_puts(text, "..");
        buffer_hex(text, details->highest_offset);
    }
    return cell_text(buffer_text(text));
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
    case MEASURE_DATA_RANGE:
        return data_range(&rows->data_range, row->keys[column->key], row->details);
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

static struct cell line_value(struct report_sheet *rows, const struct report_column *column,
                              const struct row *row, bool is_phase)
{
    switch (column->measure) {
    case MEASURE_MEAN_LATENCY:
        return shown_latency(&rows->shown);
    case MEASURE_MAIN_LEVEL:
        return rows->shown.level;
    case MEASURE_MAIN_PATTERN:
        return rows->shown.pattern;
    case MEASURE_STRIDE:
        return rows->shown.stride;
    case MEASURE_SAMPLES:
    case MEASURE_COST:
    case MEASURE_PERIOD:
        return value_of(rows, column, row);
    default:
        return is_phase ? NULL_CELL : value_of(rows, column, row);
    }
}

static void fill_line(void *context, size_t index, struct cell *cells)
{
    struct report_sheet *rows = context;
    const struct row_phase *phase = rows->lines.items[index].phase;
    struct row row = report_sheet_row(rows, index);
    rows->shown = phase ? behaviour_of_phase(phase) : behaviour_of_row(row);
    if (phase)
        row.totals = &phase->totals;
    VEC_FOR(column, &rows->report->columns)
        *cells++ = line_value(rows, column, &row, phase != NULL);
}

static size_t column_index(const struct sheet *sheet, const char *name)
{
    size_t index = 0;
    while (strcmp(sheet->columns[index].name, name) != 0)
        index++;
    return index;
}

/* Turns the default table of one event into one that shows estimates. */
static void show_estimates(struct report_sheet *rows, uint64_t whole, struct sheet *sheet)
{
    struct row_range range = rows->ranges.items[0];
    for (size_t position = range.first; position < range.first + range.count; position++) {
        struct row row = grouping_row(rows->report->grouping, position);
        struct mixture mixture = {0};
        if ((double)row.totals->amount.cost >= LEAST_SHARE_WITH_PHASES * (double)whole)
            mixture = row_phases_mixture(row.details->phases);
        for (size_t i = 0; i <= mixture.count; i++)
            vec_push(&rows->lines,
                     (struct line){position, i ? mixture.phases[i - 1] : NULL, i == mixture.count});
    }
    rows->columns.items[column_index(sheet, "mean_latency")].format = FORMAT_FIGURE;
    sheet->row_count = rows->lines.count;
    sheet->fill = fill_line;
}

static bool shows_strided(const struct report_sheet *rows)
{
    VEC_FOR(line, &rows->lines) {
        struct row row = grouping_row(rows->report->grouping, line->position);
        struct shown_behaviour shown =
            line->phase ? behaviour_of_phase(line->phase) : behaviour_of_row(row);
        if (shown.pattern.text == access_pattern_name(PATTERN_STRIDED))
            return true;
    }
    return false;
}

/* Whether a costly row has nothing else to tell it from others of its allocation site. */
static bool needs_callers(const struct sheet *sheet)
{
    size_t share = column_index(sheet, "share"), holder = column_index(sheet, "holder"),
           caller = column_index(sheet, "alloc_caller");
    OWNED_MEMORY struct cell *cells = allocate(sheet->column_count, sizeof *cells);
    for (size_t row = 0; row < sheet->row_count; row++) {
        sheet->fill(sheet->context, row, cells);
        if (cells[share].real >= LEAST_SHARE_WITH_PHASES && cells[caller].text &&
            !cells[holder].text)
            return true;
    }
    return false;
}

/* The stride of a sequential access says little. The options borrow `spares`. */
static void choose_spare_columns(const struct report_sheet *rows, const struct sheet *sheet,
                                 size_t *spares, struct text_table_options *options)
{
    bool needs_stride = shows_strided(rows);
    const char *const names[SPARE_COLUMNS - 1] = {"samples",
                                                  needs_stride ? "data_object" : "stride",
                                                  needs_stride ? "stride" : "data_object",
                                                  "cost",
                                                  "main_pattern",
                                                  "main_level"};
    size_t early = needs_stride ? 2 : 3;
    bool keeps_callers = needs_callers(sheet);
    size_t callers = keeps_callers ? SPARE_COLUMNS - 1 : early;
    for (size_t i = 0; i < SPARE_COLUMNS; i++)
        spares[i] = column_index(sheet, i == callers ? "alloc_caller" : names[i - (i > callers)]);
    options->spare_columns = spares;
    options->spare_count = SPARE_COLUMNS;
    options->early_spare_count = early + !keeps_callers;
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
    if (rows->lines.count && !rows->lines.items[index].is_last)
        return;
    struct row row = report_sheet_row(rows, index);
    callers_text_write(&rows->trees, out, row.id, row.totals->amount.cost,
                       rows->overview->events.items[row.event_index].kept.cost);
}

static void write_section(struct output *out, const struct report *report,
                          const struct overview *overview, uint32_t event_index)
{
    const struct event_overview *event = &overview->events.items[event_index];
    heading_write_event(out, overview, event);
    coverage_write_text(out, report_coverage(report, event_index), event, report->names_holders);
    breakdown_write_text(out, &report->breakdown, event, event_index);
    SCOPED(report_sheet) rows = report_sheet_make(report, overview);
    report_sheet_add_event(&rows, event_index);
    struct sheet sheet = report_sheet_view(&rows, event->cost_unit);
    struct text_table_options options = {out->columns,
                                         .after_row = report->callers ? write_callers : NULL};
    size_t spares[SPARE_COLUMNS], shown_rows = sheet.row_count;
    if (report->is_default && event->has_estimates) {
        show_estimates(&rows, event->kept.cost, &sheet);
        choose_spare_columns(&rows, &sheet, spares, &options);
    }
    if (!options.columns && report->is_default)
        options.columns = PAGE_COLUMNS;
    if (sheet.row_count)
        text_table_write(out, &sheet, &options);
    write_rows_left_out(out, report, event, grouping_rows_of_event(report->grouping, event_index),
                        shown_rows);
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
