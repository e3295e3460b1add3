#include "present/annotation_output.h"

#include "base/text.h"
#include "present/heading.h"
#include "present/readable.h"
#include "present/source_files.h"
#include "present/text_table.h"

/* A function with more instructions shows only those near samples. */
#define LONGEST_SHOWN_WHOLE 100
#define CONTEXT_LINES 3
/* In such a function, a sample with less than this part of its weight gets no context. */
#define SMALLEST_PART_WITH_CONTEXT 0.01
#define MAX_HITS_PER_LINE 4

/** An instruction with its costliest data, or more of its data. */
struct text_row {
    const struct listing_line *line;
    const struct hit *const *hits; /* more than one where the row stands for the rest */
    size_t hit_count;
    bool is_continuation, follows_gap;
};

struct writer {
    const struct overview *overview;
    const struct annotation_style *style;
    VEC(size_t) events; /* those with samples */
    VEC(struct column) columns;
    struct names *headings;
    struct source_files sources;
    VEC(struct text_row) rows; /* of the function being written */
    struct buffer others;
};

static void writer_clear(struct writer *writer)
{
    vec_clear(&writer->events);
    vec_clear(&writer->columns);
    names_free(writer->headings);
    source_files_clear(&writer->sources);
    vec_clear(&writer->rows);
    buffer_clear(&writer->others);
}

static const struct event_overview *event_of(const struct writer *writer, size_t position)
{
    return &writer->overview->events.items[writer->events.items[position]];
}

static const char *event_label(const struct writer *writer, size_t position)
{
    return heading_event_label(writer->overview, event_of(writer, position));
}

/* Events whose names would take over a third of the width go by number. */
static void add_event_columns(struct writer *writer, struct output *out)
{
    size_t width = 0;
    for (size_t i = 0; i < writer->events.count; i++)
        width += text_width(event_label(writer, i));
    for (size_t i = 0; i < writer->events.count; i++) {
        const char *heading = event_label(writer, i);
        if (width > output_width(out) / 3) {
            heading = names_format(writer->headings, "[%zu]", i + 1);
            output_line(out, STYLE_PLAIN, "# %s is %s", heading, event_label(writer, i));
        }
        vec_push(&writer->columns, (struct column){.heading = heading, .format = FORMAT_SHARE});
    }
}

static void add_columns(struct writer *writer, struct output *out)
{
    static const struct column after_costs[] = {
        {.heading = "Offset", .format = FORMAT_OFFSET, .is_optional = true},
        {.heading = "Instruction", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Data", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Type", .format = FORMAT_TEXT, .is_optional = true},
        {.heading = "Member", .format = FORMAT_TEXT, .is_optional = true}};
    if (writer->events.count > 1) {
        add_event_columns(writer, out);
    } else {
        vec_push(&writer->columns, (struct column){.heading = "Overhead", .format = FORMAT_SHARE});
        vec_push(&writer->columns,
                 (struct column){.heading = "Cost",
                                 .format = readable_cost_format(event_of(writer, 0)->cost_unit)});
    }
    for (size_t i = 0; i < COUNT_OF(after_costs); i++)
        vec_push(&writer->columns, after_costs[i]);
}

static struct amount amount_of_row(const struct text_row *row, size_t event_index)
{
    struct amount sum = {0};
    for (size_t i = 0; i < row->hit_count; i++) {
        struct amount part = amounts_of_event(&row->hits[i]->amounts, event_index);
        sum = (struct amount){sum.samples + part.samples, sum.cost + part.cost};
    }
    return sum;
}

static struct hit_key names_of_row(struct writer *writer, const struct text_row *row)
{
    if (!row->hit_count)
        return hit_key_of_line(row->line);
    if (row->hit_count == 1)
        return row->hits[0]->key;
    writer->others.size = 0;
    buffer_printf(&writer->others, "(%zu others)", row->hit_count);
    return (struct hit_key){.data = buffer_text(&writer->others)};
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    struct writer *writer = context;
    const struct text_row *row = &writer->rows.items[index];
    for (size_t i = 0; i < writer->events.count; i++) {
        struct amount amount = amount_of_row(row, writer->events.items[i]);
        uint64_t whole = MAX(event_of(writer, i)->kept.cost, 1);
        *cells++ = amount.samples ? cell_ratio(amount.cost, whole) : NULL_CELL;
        if (writer->events.count == 1)
            *cells++ = cell_number_if(amount.samples, amount.cost);
    }
    struct hit_key names = names_of_row(writer, row);
    *cells++ = cell_number_if(!row->is_continuation && row->line->offset != NO_PLACE_OFFSET,
                              row->line->offset);
    *cells++ = cell_text(row->is_continuation ? NULL : row->line->instruction);
    *cells++ = cell_text(names.data);
    *cells++ = cell_text(names.type);
    *cells = cell_text(names.member);
}

static bool starts_source_line(const struct writer *writer, size_t index)
{
    const struct text_row *rows = writer->rows.items;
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
    struct writer *writer = context;
    const struct listing_line *line = writer->rows.items[index].line;
    if (writer->rows.items[index].follows_gap)
        output_line(out, STYLE_FAINT, "  ...");
    if (!starts_source_line(writer, index))
        return;
    const char *source =
        source_file_line(source_files_find(&writer->sources, line->source_path), line->source_line);
    SCOPED(buffer) raw = {0};
    buffer_puts(&raw, line->srcline);
    if (line->call_srcline)
        buffer_printf(&raw, " (inlined at %s)", line->call_srcline);
    if (source && *source)
        buffer_printf(&raw, "  %s", source);
    SCOPED(buffer) text = {0};
    text_append_printable(&text, buffer_text(&raw));
    text.size = text_prefix_fitting(buffer_text(&text), output_width(out));
    output_line(out, STYLE_BOLD, "%s", buffer_text(&text));
}

static bool *lines_to_show(const struct writer *writer, const struct annotated_function *function)
{
    size_t count = function->listing.lines.count;
    bool *is_shown = allocate(count, sizeof *is_shown);
    if (writer->style->shows_all || count <= LONGEST_SHOWN_WHOLE)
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

static void add_rows_of_line(struct writer *writer, struct text_row row)
{
    size_t left = row.hit_count;
    for (size_t shown = 1; left > 1 && shown < MAX_HITS_PER_LINE; shown++) {
        row.hit_count = 1;
        vec_push(&writer->rows, row);
        row = (struct text_row){row.line, row.hits + 1, --left, .is_continuation = true};
    }
    vec_push(&writer->rows, row);
}

static void choose_rows(struct writer *writer, const struct annotated_function *function)
{
    OWNED_MEMORY bool *is_shown = lines_to_show(writer, function);
    const struct hit *const *next = function->hits.items, *const *end = next + function->hits.count;
    writer->rows.count = 0;
    for (size_t i = 0; i < function->listing.lines.count; i++) {
        struct text_row row = {&function->listing.lines.items[i], next,
                               .follows_gap = i && !is_shown[i - 1]};
        for (; next < end && (*next)->key.offset == row.line->offset; next++)
            row.hit_count++;
        if (is_shown[i])
            add_rows_of_line(writer, row);
    }
}

static void write_title(const struct writer *writer, const struct annotated_function *function,
                        struct output *out)
{
    SCOPED(buffer) title = {0};
    buffer_puts(&title, function->label);
    if (function->symbol && function->object)
        buffer_printf(&title, " in %s", function->object);
    for (size_t i = 0; i < writer->events.count; i++) {
        const struct event_overview *event = event_of(writer, i);
        uint64_t cost = amounts_of_event(&function->amounts, writer->events.items[i]).cost;
        buffer_printf(&title, "%s %s, %s of %s", i ? ";" : ":",
                      phrase_cost(cost, event->cost_unit).text,
                      phrase_share(cost, event->kept.cost).text,
                      writer->events.count > 1 ? writer->columns.items[i].heading : "the cost");
    }
    output_end_line(out);
    output_paragraph(out, STYLE_BOLD, "# ", buffer_text(&title));
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Says what is missing or doubtful. One file of each kind is named. */
static void write_notes(struct writer *writer, const struct annotated_function *function,
                        struct output *out)
{
    const char *missing = NULL, *changed = NULL;
    bool has_code = false, has_lines = false;
    VEC_FOR(row, &writer->rows) {
        const char *path = row->line->source_path;
        has_code |= row->line->instruction != NULL;
        if (!path)
            continue;
        has_lines = true;
        const struct source_file *file = source_files_find(&writer->sources, path);
        if (!missing && !file->starts.count)
            missing = path;
        if (!changed && function->recorded.tv_sec && is_later(file->modified, function->recorded))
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

static void write_function(struct writer *writer, const struct annotated_function *function,
                           struct output *out)
{
    choose_rows(writer, function);
    write_title(writer, function, out);
    write_notes(writer, function, out);
    text_table_write(out,
                     &(struct sheet){writer->columns.items, writer->columns.count,
                                     writer->rows.count, fill_row, writer},
                     &(struct text_table_options){output_width(out), .before_row = write_source});
}

void annotation_write_text(struct output *out, const struct annotation *annotation,
                           const struct overview *overview, const struct annotation_style *style)
{
    SCOPED(writer)
    writer = {overview, style, .headings = names_new(),
              .sources = source_files_make(style->source_directory)};
    for (size_t i = 0; i < overview->events.count; i++) {
        if (overview->events.items[i].all.samples) {
            vec_push(&writer.events, i);
            heading_write_event(out, overview, &overview->events.items[i]);
        }
    }
    if (!writer.events.count) {
        heading_write_no_samples(out);
        return;
    }
    add_columns(&writer, out);
    VEC_FOR(function, &annotation->shown)
        write_function(&writer, *function, out);
    if (annotation->left_out) {
        output_end_line(out);
        output_line(out, STYLE_FAINT, "# %s more function%s; --top N shows more.",
                    phrase_count(annotation->left_out).text, annotation->left_out == 1 ? "" : "s");
    }
}
