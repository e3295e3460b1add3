#include "present/separated.h"

#include "base/text.h"

#include <string.h>

void separated_writer_clear(struct separated_writer *writer)
{
    buffer_clear(&writer->raw);
    buffer_clear(&writer->printable);
}

static void append_quoted_if_needed(struct buffer *out, const char *text, const char *separator)
{
    if (!strchr(text, '"') && !strstr(text, separator)) {
        buffer_puts(out, text);
        return;
    }
    buffer_u8(out, '"');
    for (; *text; text++)
        buffer_repeat(out, *text, *text == '"' ? 2 : 1);
    buffer_u8(out, '"');
}

void separated_write_names(const struct separated_writer *writer, struct output *out)
{
    for (size_t i = 0; i < writer->count; i++) {
        buffer_puts(&out->text, i ? writer->separator : "");
        append_quoted_if_needed(&out->text, writer->columns[i].name, writer->separator);
    }
    output_end_line(out);
}

static bool starts_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

void separated_write_row(struct separated_writer *writer, const struct cell *cells,
                         struct output *out)
{
    for (size_t i = 0; i < writer->count; i++) {
        enum cell_format format = writer->columns[i].format;
        writer->raw.size = writer->printable.size = 0;
        cell_append_exact(&writer->raw, format, cells[i]);
        if (cell_format_is_string(format) && starts_formula(buffer_text(&writer->raw)))
            buffer_u8(&writer->printable, '\'');
        text_append_printable(&writer->printable, buffer_text(&writer->raw));
        buffer_puts(&out->text, i ? writer->separator : "");
        append_quoted_if_needed(&out->text, buffer_text(&writer->printable), writer->separator);
    }
    output_end_line(out);
}

void separated_write_sheet(struct output *out, const struct sheet *sheet, const char *separator)
{
    SCOPED(separated_writer) writer = {sheet->columns, sheet->column_count, .separator = separator};
    OWNED_MEMORY struct cell *cells = allocate(sheet->column_count, sizeof *cells);
    separated_write_names(&writer, out);
    for (size_t row = 0; row < sheet->row_count && !out->failure; row++) {
        sheet->fill(sheet->context, row, cells);
        separated_write_row(&writer, cells, out);
    }
}
