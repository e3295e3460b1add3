#include "present/diff/diff_output.h"

#include "analyze/diff/diff.h"
#include "present/diff/cause_output.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/notes_output.h"
#include "present/output.h"
#include "present/readable.h"
#include "present/separated.h"
#include "present/text_table.h"

struct section {
    const struct diff *diff;
    const struct diff_event *event;
    VEC(struct column) columns;
    VEC(size_t) keys; /* those that have a column */
    struct buffer delta, ratio;
};

static void section_clear(struct section *section)
{
    vec_clear(&section->columns);
    vec_clear(&section->keys);
    buffer_clear(&section->delta);
    buffer_clear(&section->ratio);
}

static const char *sign_of(const struct change *change)
{
    if (!change_size(change))
        return "";
    return change->cost[AFTER] < change->cost[BEFORE] ? "-" : "+";
}

static const char *ratio_text(struct buffer *text, const struct change *change)
{
    text->size = 0;
    if (!change->samples[BEFORE] != !change->samples[AFTER])
        buffer_puts(text, change->samples[AFTER] ? "new" : "gone");
    else if (change->cost[BEFORE])
        buffer_printf(text, "%s%s", sign_of(change),
                      phrase_share(change_size(change), change->cost[BEFORE]).text);
    return buffer_text(text);
}

static void fill_text_row(void *context, size_t index, struct cell *cells)
{
    struct section *section = context;
    const struct diff_row *row = &section->diff->rows.items[section->event->rows.first + index];
    const struct change *change = &row->change;
    section->delta.size = 0;
    buffer_puts(&section->delta, sign_of(change));
    readable_append(&section->delta, readable_cost_format(section->event->overview->cost_unit),
                    cell_number(change_size(change)));
    *cells++ = cell_number_if(change->samples[BEFORE], change->cost[BEFORE]);
    *cells++ = cell_number_if(change->samples[AFTER], change->cost[AFTER]);
    *cells++ = cell_text(buffer_text(&section->delta));
    *cells++ = cell_text(ratio_text(&section->ratio, change));
    *cells++ = cell_text(change_verdict_name(change->verdict));
    VEC_FOR(key, &section->keys)
        *cells++ = row->keys[*key];
}

static void write_cause(void *context, size_t index, struct output *out)
{
    const struct section *section = context;
    const struct diff_row *row = &section->diff->rows.items[section->event->rows.first + index];
    cause_write(out, "    ^ ", section->diff, row->sides, &row->change);
}

/* The keys are shown as the report shows them. */
static void choose_columns(struct section *section)
{
    const struct report *shape = section->diff->shape;
    enum cell_format cost = readable_cost_format(section->event->overview->cost_unit);
    const struct column measures[] = {{NULL, "Before", cost, false},
                                      {NULL, "After", cost, false},
                                      {NULL, "Delta", FORMAT_FIGURE, false},
                                      {NULL, "Change", FORMAT_FIGURE, false},
                                      {NULL, "Verdict", FORMAT_TEXT, false}};
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        vec_push(&section->columns, measures[i]);
    VEC_FOR(column, &shape->columns) {
        if (column->measure != MEASURE_NONE)
            continue;
        const struct field *field = shape->keys.all.items[column->key];
        vec_push(&section->keys, column->key);
        vec_push(&section->columns,
                 (struct column){NULL, field->heading, field->format, column->is_optional});
    }
}

static void write_total(struct output *out, struct section *section)
{
    static const enum style styles[] = {
        [CHANGE_NOISE] = STYLE_BOLD, [CHANGE_BETTER] = STYLE_GOOD, [CHANGE_WORSE] = STYLE_HOT};
    const struct change *total = &section->event->total;
    enum cost_unit unit = section->event->overview->cost_unit;
    const char *ratio = ratio_text(&section->ratio, total);
    output_line(out, styles[total->verdict],
                "# Total: %s before, %s after: %s%s%s. Noise is up to %s.",
                phrase_cost(total->cost[BEFORE], unit).text,
                phrase_cost(total->cost[AFTER], unit).text, ratio, *ratio ? ", " : "",
                change_verdict_name(total->verdict), phrase_cost(total->margin, unit).text);
}

static void write_section(struct output *out, const struct diff *diff,
                          const struct diff_event *event)
{
    const struct overview *first = &diff->runs.items->overview;
    output_line(out, STYLE_PLAIN, "# %s: %s samples before, %s after%s.",
                heading_event_label(first, event->overview),
                phrase_count(event->total.samples[BEFORE]).text,
                phrase_count(event->total.samples[AFTER]).text,
                first->is_filtered ? ", of those that the filters keep" : "");
    if (event->lost || event->throttled)
        output_line(out, STYLE_WARM,
                    "# Samples were lost or throttled, so some costs are too low; `memprof report` "
                    "tells which.");
    SCOPED(section) section = {diff, .event = event};
    choose_columns(&section);
    size_t shown = diff_rows_kept(diff, event), left_out = event->rows.count - shown;
    static const char *const spares[] = {"Data Object", "Delta",  "Called From",
                                         "Type",        "Before", NULL};
    struct text_table_options options = {out->columns, .after_row = write_cause,
                                         .spares = diff->shape->is_default ? spares : NULL,
                                         .early_spare_count = 1};
    if (!options.columns && diff->shape->is_default)
        options.columns = PAGE_COLUMNS;
    if (shown)
        text_table_write(out,
                         &(struct sheet){section.columns.items, section.columns.count, shown,
                                         fill_text_row, &section},
                         &options);
    if (left_out)
        output_line(out, STYLE_FAINT, "# %s more row%s", phrase_count(left_out).text,
                    left_out == 1 ? "" : "s");
    write_total(out, &section);
    cause_write(out, "# In all, by estimate: ", diff, event->sides, &event->total);
}

static void write_side(struct output *out, const struct diff *diff, enum side side)
{
    SCOPED(buffer) names = {0};
    VEC_FOR(run, &diff->runs) {
        if (run->side == side)
            buffer_printf(&names, "%s%s", names.size ? ", " : "",
                          run->overview.recordings.items->name);
    }
    output_line(out, STYLE_PLAIN, "# %s %s%s", side == BEFORE ? "Before:" : "After: ",
                diff->run_count[side] > 1 ? "the mean of " : "", buffer_text(&names));
}

static struct recording_notes notes_of_runs(const struct diff *diff)
{
    struct recording_notes notes = {0};
    VEC_FOR(run, &diff->runs) {
        VEC_FOR(note, &run->overview.notes.all)
            vec_push(&notes.all, *note);
    }
    return notes;
}

static void diff_write_text(struct output *out, const struct diff *diff)
{
    write_side(out, diff, BEFORE);
    write_side(out, diff, AFTER);
    SCOPED(recording_notes) notes = notes_of_runs(diff);
    notes_write_text(out, &notes, diff->runs.count);
    VEC_FOR(run, &diff->runs) {
        if (run->overview.why_none_kept)
            output_line(out, STYLE_WARM, "# In %s: %s", run->overview.recordings.items->name,
                        run->overview.why_none_kept);
    }
    TABLE_FOR(const struct entity, entity, &diff->renames.entities[BEFORE]) {
        if (entity->key.kind == ENTITY_BINARY && entity_is_renamed(entity))
            output_line(out, STYLE_PLAIN, "# The binary %s is matched with %s.", entity->key.name,
                        entity->partner->key.name);
    }
    size_t sections = 0;
    VEC_FOR(event, &diff->events) {
        if (!event->rows.count && diff->rows.count)
            continue;
        if (sections++)
            output_end_line(out);
        write_section(out, diff, event);
    }
    if (diff->runs.count == SIDE_COUNT)
        output_line(out, STYLE_FAINT,
                    "# That is sampling error alone. Runs vary more, above all on a VM; to allow "
                    "for it: memprof diff A1 A2 A3 -- B1 B2 B3");
}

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
    struct buffer cause;
};

static void view_clear(struct view *view)
{
    vec_clear(&view->columns);
    vec_clear(&view->rows);
    buffer_clear(&view->cause);
}

static void add_column(struct view *view, const char *name, enum cell_format format)
{
    vec_push(&view->columns, (struct column){name, .format = format});
}

static void add_change_columns(struct view *view)
{
    for (size_t i = 0; i < COUNT_OF(change_columns); i++)
        vec_push(&view->columns, change_columns[i]);
    for (size_t i = 0; i < CAUSE_COLUMN_COUNT; i++)
        vec_push(&view->columns, cause_columns[i]);
}

static struct sheet sheet_of(struct view *view, void (*fill)(void *, size_t, struct cell *))
{
    return (struct sheet){view->columns.items, view->columns.count, view->rows.count, fill, view};
}

static void fill_change(struct view *view, const struct change *change,
                        const struct side_behaviour *sides, struct cell *cells)
{
    *cells++ = cell_number(change->cost[BEFORE]);
    *cells++ = cell_number(change->cost[AFTER]);
    *cells++ = cell_number(change->cost[AFTER] - change->cost[BEFORE]);
    *cells++ = cell_text(change_verdict_name(change->verdict));
    *cells++ = cell_number(change->margin);
    *cells++ = cell_number(change->samples[BEFORE]);
    *cells++ = cell_number(change->samples[AFTER]);
    cause_fill(cells, view->diff, sides, change, &view->cause);
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    struct view *view = context;
    const struct diff_row *row = view->rows.items[index];
    *cells++ = cell_text(view->diff->events.items[row->event].overview->name);
    for (size_t i = 0; i < view->diff->shape->keys.all.count; i++)
        *cells++ = row->keys[i];
    fill_change(view, &row->change, row->sides, cells);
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
    fill_change(context, &event->total, event->sides, cells);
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
    const struct entity *entity = ((const struct view *)context)->rows.items[index];
    *cells++ = cell_text(entity->key.name);
    *cells = cell_text(entity->partner->key.name);
}

static struct sheet sheet_of_renames(struct view *view)
{
    add_column(view, "name_a", FORMAT_TEXT);
    add_column(view, "name_b", FORMAT_TEXT);
    TABLE_FOR(const struct entity, entity, &view->diff->renames.entities[BEFORE]) {
        if (entity_is_renamed(entity))
            vec_push(&view->rows, entity);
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
    SCOPED(recording_notes) notes = notes_of_runs(diff);
    struct sheet sheet = notes_sheet(&notes);
    json_add_table(out, "notes", &sheet);
    add_table(out, diff, "renames", sheet_of_renames);
    add_table(out, diff, "totals", sheet_of_totals);
    add_table(out, diff, "rows", sheet_of_rows);
    json_end_document(out);
}

void diff_write(struct output *out, const struct diff *diff, const char *separator)
{
    enum output_form form = diff->shape->request.form;
    if (form == FORM_TEXT) {
        diff_write_text(out, diff);
    } else if (form == FORM_JSON) {
        write_document(out, diff);
    } else {
        SCOPED(view) view = {.diff = diff};
        struct sheet rows = sheet_of_rows(&view);
        if (form == FORM_SEPARATED)
            separated_write_sheet(out, &rows, separator);
        else
            json_write_lines(out, &rows);
    }
}
