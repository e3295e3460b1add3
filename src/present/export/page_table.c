#include "present/export/page_table.h"

#include "base/text.h"
#include "present/json.h"
#include "present/readable.h"

#define WIDEST_TEXT 300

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
    for (size_t i = 0; i < row->size; i++) {
        if (row->bytes[i] == '<')
            buffer_puts(json, "\\u003c");
        else
            buffer_u8(json, row->bytes[i]);
    }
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
