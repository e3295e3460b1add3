/* The values in a tracepoint's record. */
#pragma once

#include "tracepoint/format.h"

struct trace_record {
    const struct trace_format *format;
    struct span bytes;
};

/** The bytes of one field. */
struct field_value {
    const struct trace_field *field;
    struct cursor left;
    bool is_whole; /* the record has them all */
};

/** Those of text end before its terminator. */
struct field_value trace_record_value(struct trace_record record, const struct trace_field *field);
/** The number, or the array's next one, extended by its sign. False after the last. */
bool field_value_next(struct field_value *value, uint64_t *number);
/** The number in a field that is no array; false if there is none, or `field` is NULL. */
bool trace_record_number(struct trace_record record, const struct trace_field *field,
                         uint64_t *number);
/** Appends the names that `print fmt` gives the field's value; false if it gives none. */
bool trace_record_append_names(struct trace_record record, const struct trace_field *field,
                               struct buffer *out);

void integer_append(struct buffer *out, uint64_t number, bool is_signed);
/** Appends the bytes as text that has no NUL: each becomes \x00. */
void bytes_append_as_text(struct buffer *out, struct span bytes);
/** Likewise, between quotes and with those and backslashes escaped. */
void bytes_append_quoted(struct buffer *out, struct span bytes);
