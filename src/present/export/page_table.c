#include "present/export/page_table.h"

#include "base/text.h"
#include "present/json.h"
#include "present/readable.h"

#define WIDEST_TEXT 300
#define LINES_BYTES 20000

/* Returns the cell's new text, which the caller frees; NULL if it has none. */
static char *make_readable(enum cell_format format, struct cell *cell)
{
    if (format != FORMAT_TEXT || !cell->text)
        return NULL;
    SCOPED(buffer) text = {0};
    text_append_printable(&text, cell->text);
    readable_shorten(&text, WIDEST_TEXT);
    char *copy = string_copy(buffer_text(&text));
    cell->text = copy;
    return copy;
}

/* With no `<`, nothing can end the element or open a comment in it. JSON has one only in strings.
 */
static void append_for_script(struct buffer *json, const struct buffer *row)
{
    const uint8_t *at = row->bytes, *end = at + row->size;
    for (const uint8_t *bracket; (bracket = memchr(at, '<', (size_t)(end - at)));
         at = bracket + 1) {
        buffer_append(json, at, (size_t)(bracket - at));
        buffer_puts(json, "\\u003c");
    }
    buffer_append(json, at, (size_t)(end - at));
}

static void append_row(struct buffer *json, struct json_writer *writer, const struct sheet *sheet,
                       size_t index)
{
    OWNED_MEMORY struct cell *cells = allocate(sheet->column_count, sizeof *cells);
    OWNED_MEMORY char **texts = allocate(sheet->column_count, sizeof *texts);
    sheet->fill(sheet->context, index, cells);
    for (size_t i = 0; i < sheet->column_count; i++)
        texts[i] = make_readable(sheet->columns[i].format, &cells[i]);
    SCOPED(buffer) row = {0};
    json_writer_append(writer, cells, &row);
    append_for_script(json, &row);
    for (size_t i = 0; i < sheet->column_count; i++)
        free(texts[i]);
}

static size_t append_table(struct buffer *json, const struct sheet *sheet, size_t most_bytes)
{
    OWNED(json_writer) *writer = json_writer_new(sheet->columns, sheet->column_count);
    buffer_printf(json, "{\"total\":%zu,\"rows\":[", sheet->row_count);
    size_t start = json->size, count = 0;
    for (; count < sheet->row_count; count++) {
        size_t before = json->size;
        buffer_puts(json, count ? ",\n" : "\n");
        append_row(json, writer, sheet, count);
        if (json->size - start > most_bytes) {
            json->size = before;
            break;
        }
    }
    buffer_puts(json, "]}");
    return count;
}

size_t page_table_append(struct buffer *json, const char *name, const struct sheet *sheet,
                         size_t most_bytes)
{
    buffer_printf(json, "%s\"%s\":", json->bytes[json->size - 1] == '{' ? "" : ",", name);
    return append_table(json, sheet, most_bytes);
}

const char *page_table_text(struct buffer *text, const struct sheet *sheet, size_t most_bytes)
{
    text->size = 0;
    append_table(text, sheet, most_bytes);
    return buffer_text(text);
}

static void fill_line(void *context, size_t row, struct cell *cells)
{
    char **lines = context;
    *cells = cell_text(lines[row] + strspn(lines[row], "# "));
}

const char *page_lines_text(struct buffer *text, struct buffer *lines)
{
    static const struct column columns[] = {{"text", .format = FORMAT_TEXT}};
    OWNED_MEMORY char *copy = string_copy(buffer_text(lines));
    OWNED_VEC VEC(char *) each = {0};
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        vec_push(&each, line);
    return page_table_text(text, &(struct sheet){columns, 1, each.count, fill_line, each.items},
                           LINES_BYTES);
}
