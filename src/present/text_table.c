#include "present/text_table.h"

#include "base/text.h"
#include "present/readable.h"

#define GAP 2
#define MARGIN 2
#define NARROWEST_NAME 10
/* Even with no limit, one monstrous name must not push all other rows apart. */
#define WIDEST_NAME 100
/* Shorter than this, a cut name no longer says what it is. */
#define TELLING_NAME 16
/* So that light rows keep some room too. */
#define EVERY_COLUMNS_DEMAND 0.03
#define DEMAND_FOR_DETAIL 0.1
#define WEIGHT_WORTH_A_COLUMN (EVERY_COLUMNS_DEMAND + 0.02)
#define HOT_SHARE 0.10
#define WARM_SHARE 0.02

struct text_table {
    const struct sheet *sheet;
    const struct text_table_options *options;
    size_t *widths; /* 0 for a column that is left out */
    /* By column and width: the weight of the rows whose cell is at least that wide. */
    double (*demand)[WIDEST_NAME + 1];
    struct cell *cells;
    struct buffer text;
    size_t padding; /* spaces owed before the next text of the line */
};

static struct text_table text_table_make(const struct sheet *sheet,
                                         const struct text_table_options *options)
{
    struct text_table table = {.sheet = sheet, .options = options};
    table.widths = allocate(sheet->column_count, sizeof *table.widths);
    table.demand = allocate(sheet->column_count, sizeof *table.demand);
    table.cells = allocate(sheet->column_count, sizeof *table.cells);
    return table;
}

static void text_table_clear(struct text_table *table)
{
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

static void measure_rows(struct text_table *table)
{
    const struct sheet *sheet = table->sheet;
    for (size_t row = 0; row < sheet->row_count; row++) {
        sheet->fill(sheet->context, row, table->cells);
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
}

static void measure(struct text_table *table)
{
    const struct sheet *sheet = table->sheet;
    measure_rows(table);
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (table->widths[i] || !sheet->columns[i].is_optional)
            table->widths[i] = MAX(table->widths[i], text_width(sheet->columns[i].heading));
        table->demand[i][WIDEST_NAME] += EVERY_COLUMNS_DEMAND;
        for (size_t width = WIDEST_NAME; width > 0; width--)
            table->demand[i][width - 1] += table->demand[i][width];
    }
}

static bool has_heading(const struct column *column, const char *heading)
{
    return heading && strcmp(column->heading, heading) == 0;
}

static bool can_narrow(const struct text_table *table, size_t column)
{
    const struct column *description = &table->sheet->columns[column];
    size_t least = has_heading(description, table->options->kept_heading)
                       ? table->options->kept_width
                       : NARROWEST_NAME;
    return is_name(description) &&
           table->widths[column] > MAX(least, text_width(description->heading));
}

/* A long name misses one more character far less than a short one. */
static double harm_of_narrowing(const struct text_table *table, size_t column)
{
    size_t width = table->widths[column];
    return table->demand[column][width] / (double)(width * width * width);
}

/* False if the names cannot be made narrow enough. */
static bool narrow_names(struct text_table *table, size_t limit)
{
    const struct sheet *sheet = table->sheet;
    size_t total = table->options->indent + MARGIN - GAP;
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
            return false;
        table->widths[cheapest]--;
    }
    return true;
}

static bool cuts_costly_names(const struct text_table *table, size_t below)
{
    for (size_t i = 0; i < table->sheet->column_count; i++) {
        size_t width = table->widths[i];
        if (width && width < below && table->demand[i][width + 1] > WEIGHT_WORTH_A_COLUMN)
            return true;
    }
    return false;
}

static void fit(struct text_table *table, size_t limit)
{
    const struct text_table_options *options = table->options;
    size_t bytes = table->sheet->column_count * sizeof *table->widths;
    OWNED_MEMORY size_t *whole = duplicate(table->widths, bytes);
    for (size_t spare = 0;; spare++) {
        size_t wanted = spare < options->early_spare_count ? WIDEST_NAME : TELLING_NAME;
        bool is_good = narrow_names(table, limit) && !cuts_costly_names(table, wanted);
        if (is_good || !options->spares || !options->spares[spare])
            return;
        for (size_t i = 0; i < table->sheet->column_count; i++) {
            if (has_heading(&table->sheet->columns[i], options->spares[spare]))
                whole[i] = 0;
        }
        memcpy(table->widths, whole, bytes);
    }
}

enum style text_table_style_of_share(double share)
{
    return share >= HOT_SHARE ? STYLE_HOT : share >= WARM_SHARE ? STYLE_WARM : STYLE_PLAIN;
}

static enum style style_of(const struct column *column, struct cell cell)
{
    if (column->format == FORMAT_SHARE)
        return text_table_style_of_share(cell.real);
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
    table->padding = table->options->indent + MARGIN - 1;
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
    sheet->fill(sheet->context, row, table->cells);
    table->padding = table->options->indent + MARGIN;
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (table->widths[i])
            place(table, i, format_cell(table, i), style_of(&sheet->columns[i], table->cells[i]),
                  out);
    }
    output_end_line(out);
}

void text_table_write(struct output *out, const struct sheet *sheet,
                      const struct text_table_options *options)
{
    SCOPED(text_table) table = text_table_make(sheet, options);
    measure(&table);
    if (options->columns)
        fit(&table, options->columns);
    write_headings(&table, out);
    for (size_t row = 0; row < sheet->row_count && !out->failure; row++) {
        if (options->before_row)
            options->before_row(sheet->context, row, out);
        write_row(&table, row, out);
        if (options->after_row)
            options->after_row(sheet->context, row, out);
    }
}
