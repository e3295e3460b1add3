#include "tracepoint/json.h"

#include "base/text.h"

#include <cjson/cJSON.h>

static void append_string(struct buffer *out, const char *string)
{
    SCOPED(buffer) valid = {0};
    text_append_utf8(&valid, string);
    cJSON item = {.type = cJSON_String, .valuestring = (char *)buffer_text(&valid)};
    OWNED_MEMORY char *text = cJSON_PrintUnformatted(&item);
    if (!text)
        abort();
    size_t start = out->size;
    buffer_puts(out, text);
    text_escape_json_controls(out, start);
}

static void append_value(struct field_value value, struct buffer *out)
{
    const struct trace_field *field = value.field;
    if (field->is_text) {
        SCOPED(buffer) text = {0};
        bytes_append_as_text(&text, (struct span){value.left.next, value.left.left});
        append_string(out, buffer_text(&text));
        return;
    }
    const char *separator = "";
    buffer_puts(out, field->is_array ? "[" : "");
    for (uint64_t number = 0; field_value_next(&value, &number); separator = ",") {
        buffer_puts(out, separator);
        if (field->is_pointer) {
            buffer_u8(out, '"');
            buffer_hex(out, number);
            buffer_u8(out, '"');
        } else {
            integer_append(out, number, field->type.is_signed);
        }
    }
    buffer_puts(out, field->is_array ? "]" : "");
}

void trace_json_append(struct trace_record record, struct buffer *out)
{
    buffer_u8(out, '{');
    for (size_t i = 0; i < record.format->field_count; i++) {
        const struct trace_field *field = &record.format->fields[i];
        buffer_puts(out, i ? "," : "");
        append_string(out, field->name);
        buffer_u8(out, ':');
        struct field_value value = trace_record_value(record, field);
        if (value.is_whole)
            append_value(value, out);
        else
            buffer_puts(out, "null");
    }
    buffer_u8(out, '}');
}
