#include "present/report/report_sheet.h"

#include "present/readable.h"

struct report_sheet report_sheet_make(const struct report *report, const struct overview *overview)
{
    return (struct report_sheet){report, overview, .trees.climb.tree = report->callers};
}

void report_sheet_clear(struct report_sheet *rows)
{
    vec_clear(&rows->columns);
    vec_clear(&rows->ranges);
    buffer_clear(&rows->data_range);
    callers_json_clear(&rows->callers);
    callers_text_clear(&rows->trees);
}

void report_sheet_add_event(struct report_sheet *rows, uint32_t event_index)
{
    vec_push(&rows->ranges, report_rows(rows->report, rows->overview, event_index));
}

struct row report_sheet_row(const struct report_sheet *rows, size_t index)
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
        [MEASURE_STACKS] = {"stacks", "Stacks", FORMAT_JSON, false},
        [MEASURE_MAIN_LEVEL] = {"main_level", "Level", FORMAT_TEXT, false},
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
        return cell_ratio(totals->latency_sum, totals->latency_samples);
    case MEASURE_STACKS:
        return cell_text(
            callers_json_text(&rows->callers, rows->report->callers, row->id, event->kept.cost));
    case MEASURE_MAIN_LEVEL:
        return cell_text(row->details->main_level);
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

struct sheet report_sheet_view(struct report_sheet *rows, enum cost_unit unit)
{
    rows->columns.count = 0;
    VEC_FOR(column, &rows->report->columns)
        vec_push(&rows->columns, describe(rows->report, column, unit));
    struct sheet sheet = {rows->columns.items, rows->columns.count, 0, fill, rows};
    VEC_FOR(range, &rows->ranges)
        sheet.row_count += range->count;
    return sheet;
}
