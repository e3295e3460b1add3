#include "present/annotate/annotation_output.h"

#include "analyze/object_label.h"
#include "base/text.h"
#include "present/annotate/source_files.h"
#include "present/behaviour_cells.h"
#include "present/heading.h"
#include "present/readable.h"
#include "present/text_table.h"

/* A function with more instructions shows only those near samples. */
#define LONGEST_SHOWN_WHOLE 100
#define CONTEXT_LINES 3
/* In such a function, a sample with less than this part of its weight gets no context. */
#define SMALLEST_PART_WITH_CONTEXT 0.01
#define MAX_HITS_PER_LINE 4
#define WIDEST_USUAL_INSTRUCTION 26
#define NO_ESTIMATES SIZE_MAX

/** An instruction with its costliest data, more of its data, or a phase of the row above. */
struct text_row {
    const struct listing_line *line;
    const struct hit *const *hits; /* more than one where the row stands for the rest */
    size_t hit_count;
    bool is_continuation, follows_gap;
    const struct row_phase *phase; /* or NULL */
};

struct annotator {
    const struct overview *overview;
    const struct annotation_style *style;
    const struct annotation *annotation;
    VEC(size_t) events;     /* those with samples */
    size_t estimated_event; /* the first with estimates, or NO_ESTIMATES */
    struct shown_behaviour shown;
    VEC(struct column) columns;
    struct names *headings;
    struct source_files sources;
    VEC(struct text_row) rows; /* of the function being written */
    struct buffer data;
};

static void annotator_clear(struct annotator *annotator)
{
    vec_clear(&annotator->events);
    vec_clear(&annotator->columns);
    names_free(annotator->headings);
    source_files_clear(&annotator->sources);
    vec_clear(&annotator->rows);
    buffer_clear(&annotator->data);
}

static const struct event_overview *event_of(const struct annotator *annotator, size_t position)
{
    return &annotator->overview->events.items[annotator->events.items[position]];
}

static const char *event_label(const struct annotator *annotator, size_t position)
{
    return heading_event_label(annotator->overview, event_of(annotator, position));
}

/* Events whose names would take over a third of the width go by number. */
static void add_event_columns(struct annotator *annotator, struct output *out)
{
    size_t width = 0;
    for (size_t i = 0; i < annotator->events.count; i++)
        width += text_width(event_label(annotator, i));
    for (size_t i = 0; i < annotator->events.count; i++) {
        const char *heading = event_label(annotator, i);
        if (width > output_width(out) / 3) {
            heading = names_format(annotator->headings, "[%zu]", i + 1);
            output_line(out, STYLE_PLAIN, "# %s is %s", heading, event_label(annotator, i));
        }
        vec_push(&annotator->columns, (struct column){.heading = heading, .format = FORMAT_SHARE});
    }
}

static void add_estimate_columns(struct annotator *annotator)
{
    static const struct column columns[] = {
        {.heading = "Accesses", .format = FORMAT_AMOUNT, .is_optional = true},
        {.heading = "Mean Lat", .format = FORMAT_FIGURE, .is_optional = true},
        {.heading = "Level", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Pattern", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Stride", .format = FORMAT_SIGNED, .is_optional = true}};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        vec_push(&annotator->columns, columns[i]);
}

static void add_columns(struct annotator *annotator, struct output *out)
{
    static const struct column after_costs[] = {
        {.heading = "Offset", .format = FORMAT_OFFSET, .is_optional = true},
        {.heading = "Instruction", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Data", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Type", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Member", .format = FORMAT_TEXT, .is_optional = true}};
    if (annotator->events.count > 1) {
        add_event_columns(annotator, out);
    } else {
        vec_push(&annotator->columns,
                 (struct column){.heading = "Overhead", .format = FORMAT_SHARE});
        vec_push(&annotator->columns, (struct column){.heading = "Cost",
                                                      .format = readable_cost_format(
                                                          event_of(annotator, 0)->cost_unit)});
    }
    if (annotator->estimated_event != NO_ESTIMATES)
        add_estimate_columns(annotator);
    for (size_t i = 0; i < COUNT_OF(after_costs); i++)
        vec_push(&annotator->columns, after_costs[i]);
}

/* Zero for a row that stands for several hits, or for none. */
static struct row estimates_of(const struct annotator *annotator, const struct text_row *row)
{
    if (row->hit_count != 1 || annotator->estimated_event == NO_ESTIMATES)
        return (struct row){0};
    return annotation_row(annotator->annotation, row->hits[0], annotator->estimated_event);
}

static struct cell *fill_estimates(struct annotator *annotator, const struct text_row *row,
                                   struct cell *cells)
{
    struct row estimates = estimates_of(annotator, row);
    struct shown_behaviour *shown = &annotator->shown;
    *shown = row->phase         ? behaviour_of_phase(row->phase)
             : estimates.totals ? behaviour_of_row(estimates)
                                : (struct shown_behaviour){0};
    *cells++ = shown->accesses;
    *cells++ = shown_latency(shown);
    *cells++ = shown->level;
    *cells++ = shown->pattern;
    *cells++ = shown->stride;
    return cells;
}

static struct amount amount_of_row(const struct annotator *annotator, const struct text_row *row,
                                   size_t event_index)
{
    if (row->phase && event_index == annotator->estimated_event)
        return row->phase->totals.amount;
    struct amount sum = {0};
    for (size_t i = 0; i < row->hit_count; i++) {
        amount_add(&sum, amounts_of_event(&row->hits[i]->amounts, event_index));
    }
    return sum;
}

static struct hit_key names_of_row(struct annotator *annotator, const struct text_row *row)
{
    if (row->phase)
        return (struct hit_key){.data = "(of that)"};
    if (!row->hit_count)
        return hit_key_of_line(row->line);
    struct hit_key names = row->hit_count == 1 ? row->hits[0]->key : (struct hit_key){0};
    annotator->data.size = 0;
    if (row->hit_count > 1)
        buffer_printf(&annotator->data, "(%zu others)", row->hit_count);
    else if (names.data)
        object_label_append(&annotator->data, names.data, names.holder, NULL);
    names.data = annotator->data.size ? buffer_text(&annotator->data) : NULL;
    return names;
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    struct annotator *annotator = context;
    const struct text_row *row = &annotator->rows.items[index];
    for (size_t i = 0; i < annotator->events.count; i++) {
        struct amount amount = amount_of_row(annotator, row, annotator->events.items[i]);
        uint64_t whole = MAX(event_of(annotator, i)->kept.cost, 1);
        *cells++ = amount.samples ? cell_ratio(amount.cost, whole) : NULL_CELL;
        if (annotator->events.count == 1)
            *cells++ = cell_number_if(amount.samples, amount.cost);
    }
    if (annotator->estimated_event != NO_ESTIMATES)
        cells = fill_estimates(annotator, row, cells);
    struct hit_key names = names_of_row(annotator, row);
    *cells++ = cell_number_if(!row->is_continuation && row->line->offset != NO_PLACE_OFFSET,
                              row->line->offset);
    *cells++ = cell_text(row->is_continuation ? NULL : row->line->instruction);
    *cells++ = cell_text(names.data);
    *cells++ = cell_text(names.type);
    *cells = cell_text(names.member);
}

static bool starts_source_line(const struct annotator *annotator, size_t index)
{
    const struct text_row *rows = annotator->rows.items;
    const struct listing_line *line = rows[index].line;
    for (; line->srcline && index && !rows[index].follows_gap; index--) {
        const struct listing_line *before = rows[index - 1].line;
        if (before->srcline)
            return before->srcline != line->srcline || before->call_srcline != line->call_srcline;
    }
    return line->srcline != NULL;
}

static void write_source(void *context, size_t index, struct output *out)
{
    struct annotator *annotator = context;
    const struct listing_line *line = annotator->rows.items[index].line;
    if (annotator->rows.items[index].follows_gap)
        output_line(out, STYLE_FAINT, "  ...");
    if (!starts_source_line(annotator, index))
        return;
    const char *source = source_file_line(source_files_find(&annotator->sources, line->source_path),
                                          line->source_line);
    SCOPED(buffer) raw = {0};
    buffer_puts(&raw, line->srcline);
    if (line->call_srcline)
        buffer_printf(&raw, " (inlined at %s)", line->call_srcline);
    if (source && *source)
        buffer_printf(&raw, "  %s", source);
    SCOPED(buffer) text = {0};
    text_append_printable(&text, buffer_text(&raw));
    readable_cut_end(&text, output_width(out));
    output_line(out, STYLE_BOLD, "%s", buffer_text(&text));
}

static bool *lines_to_show(const struct annotator *annotator,
                           const struct annotated_function *function)
{
    size_t count = function->listing.lines.count;
    bool *is_shown = allocate(count, sizeof *is_shown);
    if (annotator->style->shows_all || count <= LONGEST_SHOWN_WHOLE)
        return memset(is_shown, true, count * sizeof *is_shown);
    VEC_FOR(hit, &function->hits) {
        size_t at = vec_count_up_to(&function->listing.lines, (*hit)->key.offset) - 1;
        size_t reach =
            (*hit)->weight >= SMALLEST_PART_WITH_CONTEXT * function->weight ? CONTEXT_LINES : 0;
        for (size_t i = at - MIN(at, reach); i <= at + reach && i < count; i++)
            is_shown[i] = true;
    }
    return is_shown;
}

static void add_row(struct annotator *annotator, struct text_row row)
{
    vec_push(&annotator->rows, row);
    const struct row_details *details = estimates_of(annotator, &row).details;
    struct mixture mixture = row_phases_mixture(details ? details->phases : NULL);
    for (size_t i = 0; i < mixture.count; i++)
        vec_push(&annotator->rows,
                 (struct text_row){row.line, .is_continuation = true, .phase = mixture.phases[i]});
}

static void add_rows_of_line(struct annotator *annotator, struct text_row row)
{
    size_t left = row.hit_count;
    for (size_t shown = 1; left > 1 && shown < MAX_HITS_PER_LINE; shown++) {
        row.hit_count = 1;
        add_row(annotator, row);
        row = (struct text_row){row.line, row.hits + 1, --left, .is_continuation = true};
    }
    add_row(annotator, row);
}

static void choose_rows(struct annotator *annotator, const struct annotated_function *function)
{
    OWNED_MEMORY bool *is_shown = lines_to_show(annotator, function);
    const struct hit *const *next = function->hits.items, *const *end = next + function->hits.count;
    annotator->rows.count = 0;
    for (size_t i = 0; i < function->listing.lines.count; i++) {
        struct text_row row = {&function->listing.lines.items[i], next,
                               .follows_gap = i && !is_shown[i - 1]};
        for (; next < end && (*next)->key.offset == row.line->offset; next++)
            row.hit_count++;
        if (is_shown[i])
            add_rows_of_line(annotator, row);
    }
}

static void write_title(const struct annotator *annotator,
                        const struct annotated_function *function, struct output *out)
{
    SCOPED(buffer) title = {0};
    text_append_printable(&title, function->label);
    if (out->columns)
        readable_shorten(&title, out->columns * 2 / 3);
    if (function->symbol && function->object)
        buffer_printf(&title, " in %s", function->object);
    for (size_t i = 0; i < annotator->events.count; i++) {
        const struct event_overview *event = event_of(annotator, i);
        uint64_t cost = amounts_of_event(&function->amounts, annotator->events.items[i]).cost;
        buffer_printf(
            &title, "%s %s, %s of %s", i ? ";" : ":", phrase_cost(cost, event->cost_unit).text,
            phrase_share(cost, event->kept.cost).text,
            annotator->events.count > 1 ? annotator->columns.items[i].heading : "the cost");
    }
    output_end_line(out);
    output_paragraph(out, STYLE_BOLD, "# ", buffer_text(&title));
}

/* Says what is missing or doubtful. One file of each kind is named. */
static void write_notes(struct annotator *annotator, const struct annotated_function *function,
                        struct output *out)
{
    const char *missing = NULL, *changed = NULL;
    bool has_code = false, has_lines = false;
    VEC_FOR(row, &annotator->rows) {
        const char *path = row->line->source_path;
        has_code |= row->line->instruction != NULL;
        if (!path)
            continue;
        has_lines = true;
        const struct source_file *file = source_files_find(&annotator->sources, path);
        if (!missing && !file->starts.count)
            missing = path;
        if (!changed && function->recorded && file->modified > function->recorded)
            changed = path;
    }
    if (!has_code)
        output_line(out, STYLE_PLAIN, "# Its code cannot be read%s.",
                    function->is_binary_missing ? ": the binary is missing" : "");
    else if (!has_lines)
        output_line(out, STYLE_PLAIN, "# It has no source lines; compile it with -g to get them.");
    if (missing)
        output_line(out, STYLE_PLAIN, "# Source %s is missing; --source-dir DIR finds a copy.",
                    missing);
    if (changed)
        output_line(out, STYLE_WARM,
                    "# Source %s is newer than the recording, so its lines may not match.",
                    changed);
}

static void write_function(struct annotator *annotator, const struct annotated_function *function,
                           struct output *out)
{
    static const char *const spares[] = {"Cost",    "Type",  "Stride", "Accesses",
                                         "Pattern", "Level", NULL};
    choose_rows(annotator, function);
    write_title(annotator, function, out);
    write_notes(annotator, function, out);
    text_table_write(out,
                     &(struct sheet){annotator->columns.items, annotator->columns.count,
                                     annotator->rows.count, fill_row, annotator},
                     &(struct text_table_options){
                         output_width(out), .before_row = write_source, .spares = spares,
                         .early_spare_count = annotator->estimated_event != NO_ESTIMATES ? 2 : 0,
                         .kept_heading = "Instruction", .kept_width = WIDEST_USUAL_INSTRUCTION});
}

void annotation_write_text(struct output *out, const struct annotation *annotation,
                           const struct overview *overview, const struct annotation_style *style)
{
    SCOPED(annotator)
    annotator = {overview,
                 style,
                 annotation,
                 .estimated_event = NO_ESTIMATES,
                 .headings = names_new(),
                 .sources = source_files_make(style->source_directory)};
    heading_write_notes(out, overview);
    for (size_t i = 0; i < overview->events.count; i++) {
        if (overview->events.items[i].all.samples) {
            vec_push(&annotator.events, i);
            heading_write_event(out, overview, &overview->events.items[i]);
        }
        if (overview->events.items[i].has_estimates)
            annotator.estimated_event = MIN(annotator.estimated_event, i);
    }
    if (!annotator.events.count) {
        heading_write_no_samples(out);
        return;
    }
    add_columns(&annotator, out);
    VEC_FOR(function, &annotation->shown)
        write_function(&annotator, *function, out);
    if (annotation->left_out) {
        output_end_line(out);
        output_line(out, STYLE_FAINT, "# %s more function%s; --top N shows more.",
                    phrase_count(annotation->left_out).text, annotation->left_out == 1 ? "" : "s");
    }
}
