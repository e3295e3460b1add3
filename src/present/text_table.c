#include "present/text_table.h"

#include "base/job.h"
#include "base/text.h"
#include "present/readable.h"

#define GAP 2
#define MARGIN 2
#define NARROWEST_NAME 10
/* Even with no limit, one monstrous name must not push all other rows apart. */
#define WIDEST_NAME 100
/* So that light rows keep some room too. */
#define EVERY_COLUMNS_DEMAND 0.03
#define DEMAND_FOR_DETAIL 0.1
/* Two threads take turns at so many rows. */
#define TURN_ROWS ((size_t)2048)
#define HOT_SHARE 0.10
#define WARM_SHARE 0.02

/** What one thread needs for its part of the rows. */
struct text_table {
    const struct sheet *sheet;
    const struct text_table_options *options;
    void *context;
    size_t first_row, end_row;
    struct output *out;
    struct job job; /* of the second one */
    size_t *widths; /* 0 for a column that is left out */
    /* By column and width: the weight of the rows whose cell is at least that wide. */
    double (*demand)[WIDEST_NAME + 1];
    struct cell *cells;
    struct buffer text;
    size_t padding; /* spaces owed before the next text of the line */
};

static struct text_table text_table_make(const struct sheet *sheet,
                                         const struct text_table_options *options, void *context,
                                         struct output *out)
{
    struct text_table table = {sheet, options, context, .out = out};
    table.widths = allocate(sheet->column_count, sizeof *table.widths);
    table.demand = allocate(sheet->column_count, sizeof *table.demand);
    table.cells = allocate(sheet->column_count, sizeof *table.cells);
    return table;
}

static void text_table_clear(struct text_table *table)
{
    job_clear(&table->job);
    free(table->widths);
    free(table->demand);
    free(table->cells);
    buffer_clear(&table->text);
}

static bool is_name(const struct column *column)
{
    return column->format == FORMAT_TEXT || column->format == FORMAT_PLACE;
}

/* Leaves the cell in table->text, and returns its width. */
static size_t format_cell(struct text_table *table, size_t column)
{
    const struct column *description = &table->sheet->columns[column];
    table->text.size = 0;
    bool is_ascii = readable_append(&table->text, description->format, table->cells[column]);
    return is_ascii || !is_name(description) ? table->text.size
                                             : text_width(buffer_text(&table->text));
}

/* The names in costly rows matter most. */
static double weight_of_row(const struct text_table *table)
{
    for (size_t i = 0; i < table->sheet->column_count; i++) {
        if (table->sheet->columns[i].format == FORMAT_SHARE)
            return table->cells[i].text ? table->cells[i].real : 0;
    }
    return 1 / (double)table->sheet->row_count;
}

/* Of the name in table->text. */
static void add_demand(struct text_table *table, size_t column, size_t width, double weight)
{
    table->demand[column][width] += weight * DEMAND_FOR_DETAIL;
    readable_strip(&table->text);
    size_t stripped = text_width(buffer_text(&table->text));
    table->demand[column][MIN(stripped, width)] += weight * (1 - DEMAND_FOR_DETAIL);
}

static struct error *measure_rows(void *context)
{
    struct text_table *table = context;
    const struct sheet *sheet = table->sheet;
    for (size_t row = table->first_row; row < table->end_row; row++) {
        (table->options->fill_in_any_order ? table->options->fill_in_any_order
                                           : sheet->fill)(table->context, row, table->cells);
        double weight = weight_of_row(table);
        for (size_t i = 0; i < sheet->column_count; i++) {
            size_t width = format_cell(table, i);
            width = MIN(width, WIDEST_NAME);
            if (width > table->widths[i])
                table->widths[i] = width;
            if (table->options->columns && is_name(&sheet->columns[i]))
                add_demand(table, i, width, weight);
        }
    }
    return NULL;
}

/* Has each of the two work on its share of the rows, the first one's coming first. */
static void share_rows(struct text_table *first, struct text_table *second, size_t start,
                       size_t end, struct error *(*work)(void *table))
{
    bool is_shared = second->context && end - start > TURN_ROWS;
    first->first_row = start;
    first->end_row = second->first_row = is_shared ? start + (end - start) / 2 : end;
    second->end_row = end;
    if (is_shared)
        job_start(&second->job, work, second);
    work(first);
    error_free(job_wait(&second->job));
}

static void measure(struct text_table *table, struct text_table *second)
{
    const struct sheet *sheet = table->sheet;
    share_rows(table, second, 0, sheet->row_count, measure_rows);
    for (size_t i = 0; i < sheet->column_count; i++) {
        table->widths[i] = MAX(table->widths[i], second->widths[i]);
        for (size_t width = 0; width <= WIDEST_NAME; width++)
            table->demand[i][width] += second->demand[i][width];
        if (table->widths[i] || !sheet->columns[i].is_optional)
            table->widths[i] = MAX(table->widths[i], text_width(sheet->columns[i].heading));
        table->demand[i][WIDEST_NAME] += EVERY_COLUMNS_DEMAND;
        for (size_t width = WIDEST_NAME; width > 0; width--)
            table->demand[i][width - 1] += table->demand[i][width];
    }
}

static bool can_narrow(const struct text_table *table, size_t column)
{
    const struct column *description = &table->sheet->columns[column];
    return is_name(description) &&
           table->widths[column] > MAX(NARROWEST_NAME, text_width(description->heading));
}

/* A long name misses one more character far less than a short one. */
static double harm_of_narrowing(const struct text_table *table, size_t column)
{
    size_t width = table->widths[column];
    return table->demand[column][width] / (double)(width * width * width);
}

static void fit(struct text_table *table, size_t limit)
{
    const struct sheet *sheet = table->sheet;
    size_t total = MARGIN - GAP;
    for (size_t i = 0; i < sheet->column_count; i++)
        total += table->widths[i] ? GAP + table->widths[i] : 0;
    for (; total > limit; total--) {
        size_t cheapest = sheet->column_count;
        for (size_t i = 0; i < sheet->column_count; i++) {
            if (can_narrow(table, i) &&
                (cheapest == sheet->column_count ||
                 harm_of_narrowing(table, i) < harm_of_narrowing(table, cheapest)))
                cheapest = i;
        }
        if (cheapest == sheet->column_count)
            return;
        table->widths[cheapest]--;
    }
}

static enum style style_of(const struct column *column, struct cell cell)
{
    if (column->format == FORMAT_SHARE && cell.real >= WARM_SHARE)
        return cell.real >= HOT_SHARE ? STYLE_HOT : STYLE_WARM;
    return is_name(column) && cell.text && cell.text[0] == '(' ? STYLE_FAINT : STYLE_PLAIN;
}

/* Writes table->text in its column. Padding is put off, so that no line ends in spaces. */
static void place(struct text_table *table, size_t column, size_t width, enum style style,
                  struct output *out)
{
    size_t room = table->widths[column];
    if (width > room) {
        readable_shorten(&table->text, room);
        width = text_width(buffer_text(&table->text));
    }
    size_t spare = room - MIN(width, room);
    bool is_left_aligned = is_name(&table->sheet->columns[column]);
    table->padding += is_left_aligned ? 0 : spare;
    if (table->text.size) {
        buffer_pad(&out->text, table->padding);
        table->padding = 0;
        if (style != STYLE_PLAIN)
            output_style(out, style);
        buffer_append(&out->text, table->text.bytes, table->text.size);
        if (style != STYLE_PLAIN)
            output_style(out, STYLE_PLAIN);
    }
    table->padding += GAP + (is_left_aligned ? spare : 0);
}

static void write_headings(struct text_table *table, struct output *out)
{
    buffer_u8(&out->text, '#');
    table->padding = MARGIN - 1;
    for (size_t i = 0; i < table->sheet->column_count; i++) {
        if (!table->widths[i])
            continue;
        table->text.size = 0;
        text_append_printable(&table->text, table->sheet->columns[i].heading);
        place(table, i, text_width(buffer_text(&table->text)), STYLE_BOLD, out);
    }
    output_end_line(out);
}

static void write_row(struct text_table *table, size_t row, struct output *out)
{
    const struct sheet *sheet = table->sheet;
    sheet->fill(table->context, row, table->cells);
    table->padding = MARGIN;
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (table->widths[i])
            place(table, i, format_cell(table, i), style_of(&sheet->columns[i], table->cells[i]),
                  out);
    }
    output_end_line(out);
}

static struct error *write_rows(void *context)
{
    struct text_table *table = context;
    const struct text_table_options *options = table->options;
    for (size_t row = table->first_row; row < table->end_row && !table->out->failure; row++) {
        if (options->before_row)
            options->before_row(table->context, row, table->out);
        write_row(table, row, table->out);
        if (options->after_row)
            options->after_row(table->context, row, table->out);
    }
    return NULL;
}

void text_table_write(struct output *out, const struct sheet *sheet,
                      const struct text_table_options *options)
{
    SCOPED(text_table) table = text_table_make(sheet, options, sheet->context, out);
    SCOPED(output) later = output_for_later(out);
    SCOPED(text_table) second = text_table_make(sheet, options, options->second_context, &later);
    measure(&table, &second);
    if (options->columns)
        fit(&table, options->columns);
    memcpy(second.widths, table.widths, sheet->column_count * sizeof *table.widths);
    write_headings(&table, out);
    for (size_t row = 0; row < sheet->row_count && !out->failure; row += 2 * TURN_ROWS) {
        share_rows(&table, &second, row, MIN(row + 2 * TURN_ROWS, sheet->row_count), write_rows);
        if (later.text.size)
            output_add(out, &later);
    }
}
