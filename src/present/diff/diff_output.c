#include "present/diff/diff_output.h"

#include "present/diff/diff_text.h"
#include "present/json.h"
#include "present/separated.h"

static const struct column change_columns[] = {
    {"cost_a", .format = FORMAT_NUMBER},    {"cost_b", .format = FORMAT_NUMBER},
    {"delta", .format = FORMAT_SIGNED},     {"verdict", .format = FORMAT_TEXT},
    {"margin", .format = FORMAT_NUMBER},    {"samples_a", .format = FORMAT_NUMBER},
    {"samples_b", .format = FORMAT_NUMBER},
};

struct view {
    const struct diff *diff;
    VEC(struct column) columns;
    VEC(const void *) rows;
};

static void view_clear(struct view *view)
{
    vec_clear(&view->columns);
    vec_clear(&view->rows);
}

static void add_column(struct view *view, const char *name, enum cell_format format)
{
    vec_push(&view->columns, (struct column){name, .format = format});
}

static void add_change_columns(struct view *view)
{
    for (size_t i = 0; i < COUNT_OF(change_columns); i++)
        vec_push(&view->columns, change_columns[i]);
}

static struct sheet sheet_of(struct view *view, void (*fill)(void *, size_t, struct cell *))
{
    return (struct sheet){view->columns.items, view->columns.count, view->rows.count, fill, view};
}

static void fill_change(const struct change *change, struct cell *cells)
{
    *cells++ = cell_number(change->cost[BEFORE]);
    *cells++ = cell_number(change->cost[AFTER]);
    *cells++ = cell_number(change->cost[AFTER] - change->cost[BEFORE]);
    *cells++ = cell_text(change_verdict_name(change->verdict));
    *cells++ = cell_number(change->margin);
    *cells++ = cell_number(change->samples[BEFORE]);
    *cells = cell_number(change->samples[AFTER]);
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    const struct view *view = context;
    const struct diff_row *row = view->rows.items[index];
    *cells++ = cell_text(view->diff->events.items[row->event].overview->name);
    for (size_t i = 0; i < view->diff->shape->keys.all.count; i++)
        *cells++ = row->keys[i];
    fill_change(&row->change, cells);
}

static struct sheet sheet_of_rows(struct view *view)
{
    const struct diff *diff = view->diff;
    add_column(view, "event", FORMAT_TEXT);
    VEC_FOR(key, &diff->shape->keys.all)
        add_column(view, (*key)->name, (*key)->format);
    add_change_columns(view);
    VEC_FOR(event, &diff->events) {
        for (size_t i = 0; i < diff_rows_kept(diff, event); i++)
            vec_push(&view->rows, &diff->rows.items[event->rows.first + i]);
    }
    return sheet_of(view, fill_row);
}

static void fill_total(void *context, size_t index, struct cell *cells)
{
    const struct diff_event *event = ((const struct view *)context)->rows.items[index];
    *cells++ = cell_text(event->overview->name);
    *cells++ = cell_text(cost_unit_name(event->overview->cost_unit));
    *cells++ = cell_number(event->lost);
    fill_change(&event->total, cells);
}

static struct sheet sheet_of_totals(struct view *view)
{
    add_column(view, "event", FORMAT_TEXT);
    add_column(view, "cost_unit", FORMAT_TEXT);
    add_column(view, "lost", FORMAT_NUMBER);
    add_change_columns(view);
    VEC_FOR(event, &view->diff->events)
        vec_push(&view->rows, event);
    return sheet_of(view, fill_total);
}

static void fill_recording(void *context, size_t index, struct cell *cells)
{
    const struct diff_run *run = ((const struct view *)context)->rows.items[index];
    *cells++ = cell_text(run->overview.recordings.items->name);
    *cells++ = cell_text(run->side == BEFORE ? "a" : "b");
    *cells = cell_text(run->overview.recordings.items->command);
}

static struct sheet sheet_of_recordings(struct view *view)
{
    add_column(view, "name", FORMAT_TEXT);
    add_column(view, "side", FORMAT_TEXT);
    add_column(view, "command", FORMAT_TEXT);
    VEC_FOR(run, &view->diff->runs)
        vec_push(&view->rows, run);
    return sheet_of(view, fill_recording);
}

static void fill_rename(void *context, size_t index, struct cell *cells)
{
    const struct thing *thing = ((const struct view *)context)->rows.items[index];
    *cells++ = cell_text(thing->key.name);
    *cells = cell_text(thing->partner->key.name);
}

static struct sheet sheet_of_renames(struct view *view)
{
    add_column(view, "name_a", FORMAT_TEXT);
    add_column(view, "name_b", FORMAT_TEXT);
    TABLE_FOR(const struct thing, thing, &view->diff->renames.things[BEFORE]) {
        if (thing_is_renamed(thing))
            vec_push(&view->rows, thing);
    }
    return sheet_of(view, fill_rename);
}

static void add_table(struct output *out, const struct diff *diff, const char *name,
                      struct sheet (*make)(struct view *view))
{
    SCOPED(view) view = {.diff = diff};
    struct sheet sheet = make(&view);
    json_add_table(out, name, &sheet);
}

static void write_document(struct output *out, const struct diff *diff)
{
    json_begin_document(out);
    add_table(out, diff, "recordings", sheet_of_recordings);
    add_table(out, diff, "renames", sheet_of_renames);
    add_table(out, diff, "totals", sheet_of_totals);
    add_table(out, diff, "rows", sheet_of_rows);
    json_end_document(out);
}

void diff_write(struct output *out, const struct diff *diff, const char *separator)
{
    enum report_form form = diff->shape->request.form;
    if (form == REPORT_TEXT) {
        diff_write_text(out, diff);
    } else if (form == REPORT_JSON) {
        write_document(out, diff);
    } else {
        SCOPED(view) view = {.diff = diff};
        struct sheet rows = sheet_of_rows(&view);
        if (form == REPORT_SEPARATED)
            separated_write_sheet(out, &rows, separator);
        else
            json_write_lines(out, &rows);
    }
}
