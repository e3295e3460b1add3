#include "present/json.h"

#include "base/text.h"

#include <cjson/cJSON.h>
#include <limits.h>
#include <string.h>

/* The most that cJSON makes of one byte is \u001f. */
#define ESCAPED_BYTES 6
#define PUNCTUATION_BYTES 16

/* One object is filled in again for each row, which saves allocating its members. */
struct json_writer {
    const struct column *columns;
    size_t count;
    cJSON *object;
    size_t frame_bytes; /* all but the values */
    struct buffer raw, values;
    size_t *starts; /* of each value */
};

struct json_writer *json_writer_new(const struct column *columns, size_t count)
{
    struct json_writer *writer = NEW(struct json_writer);
    *writer = (struct json_writer){.columns = columns,
                                   .count = count,
                                   .object = cJSON_CreateObject(),
                                   .frame_bytes = PUNCTUATION_BYTES,
                                   .starts = allocate(count, sizeof(size_t))};
    for (size_t i = 0; i < count; i++) {
        if (!cJSON_AddItemToObjectCS(writer->object, columns[i].name, cJSON_CreateNull()))
            abort();
        writer->frame_bytes += strlen(columns[i].name) + PUNCTUATION_BYTES;
    }
    return writer;
}

void json_writer_free(struct json_writer *writer)
{
    if (!writer)
        return;
    cJSON_Delete(writer->object);
    buffer_clear(&writer->raw);
    buffer_clear(&writer->values);
    free(writer->starts);
    free(writer);
}

/* True if all text was printable ASCII. */
static bool gather_values(struct json_writer *writer, const struct cell *cells)
{
    bool is_plain = true;
    writer->values.size = 0;
    for (size_t i = 0; i < writer->count; i++) {
        enum cell_format format = writer->columns[i].format;
        writer->starts[i] = writer->values.size;
        if (format == FORMAT_TEXT && cells[i].text) {
            is_plain &= text_append_utf8(&writer->values, cells[i].text);
        } else if (format == FORMAT_PLACE) {
            writer->raw.size = 0;
            cell_append_exact(&writer->raw, format, cells[i]);
            is_plain &= text_append_utf8(&writer->values, buffer_text(&writer->raw));
        } else {
            cell_append_exact(&writer->values, format, cells[i]);
        }
        buffer_u8(&writer->values, 0);
    }
    return is_plain;
}

void json_writer_append(struct json_writer *writer, const struct cell *cells, struct buffer *out)
{
    bool is_plain = gather_values(writer, cells);
    size_t start = out->size;
    cJSON *item = writer->object->child;
    for (size_t i = 0; item; i++, item = item->next) {
        int type = cell_format_is_string(writer->columns[i].format) ? cJSON_String : cJSON_Raw;
        item->type = (cells[i].text ? type : cJSON_NULL) | cJSON_IsReference | cJSON_StringIsConst;
        item->valuestring = (char *)writer->values.bytes + writer->starts[i];
    }
    size_t room = MIN(writer->frame_bytes + ESCAPED_BYTES * writer->values.size, INT_MAX);
    char *text = (char *)buffer_room(out, room);
    if (!cJSON_PrintPreallocated(writer->object, text, (int)room, false))
        abort();
    out->size += strlen(text);
    if (!is_plain)
        text_escape_json_controls(out, start);
}

void json_append_strings(struct buffer *out, const char *const *strings, size_t count)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        SCOPED(buffer) valid = {0};
        text_append_utf8(&valid, strings[i]);
        cJSON_AddItemToArray(array, cJSON_CreateString(buffer_text(&valid)));
    }
    OWNED_MEMORY char *text = cJSON_PrintUnformatted(array);
    cJSON_Delete(array);
    if (!text)
        abort();
    size_t start = out->size;
    buffer_puts(out, text);
    text_escape_json_controls(out, start);
}

static void write_rows(struct output *out, const struct sheet *sheet, const char *separator)
{
    OWNED(json_writer) *writer = json_writer_new(sheet->columns, sheet->column_count);
    OWNED_MEMORY struct cell *cells = allocate(sheet->column_count, sizeof *cells);
    for (size_t row = 0; row < sheet->row_count && !out->failure; row++) {
        sheet->fill(sheet->context, row, cells);
        json_writer_append(writer, cells, &out->text);
        if (row + 1 < sheet->row_count)
            buffer_puts(&out->text, separator);
        output_end_line(out);
    }
}

void json_begin_document(struct output *out)
{
    buffer_printf(&out->text, "{\"schema\":%d", JSON_SCHEMA_VERSION);
}

void json_add_table(struct output *out, const char *name, const struct sheet *sheet)
{
    buffer_printf(&out->text, ",\n\"%s\":[\n", name);
    write_rows(out, sheet, ",");
    buffer_puts(&out->text, "]");
}

void json_end_document(struct output *out)
{
    buffer_puts(&out->text, "}\n");
}

void json_write_lines(struct output *out, const struct sheet *sheet)
{
    write_rows(out, sheet, "");
}
