/* A tracepoint's format: where its fields are in a record, and how the kernel would print them. */
#pragma once

#include "perfdata/tracing_data.h"

/** What `print fmt` makes of a field's value. */
enum field_style {
    SHOW_UNSAID,
    SHOW_DECIMAL,
    SHOW_HEX,
    SHOW_OCTAL,
    SHOW_FUNCTION, /* %ps and %pS */
    SHOW_STRING,   /* %s of a pointer, to one of the kernel's constant strings */
    SHOW_IPV4,
    SHOW_IPV6,
};

struct integer_type {
    uint8_t size; /* 0 if it is not known */
    bool is_signed;
};

/** A part of an argument of `print fmt`. */
struct print_arg {
    enum print_kind {
        PRINT_NUMBER,
        PRINT_FIELD,
        PRINT_CAST,     /* of operand 0 */
        PRINT_OPERATOR, /* `text`; a unary one has no operand 0 */
        PRINT_CHOICE,   /* ?: */
        PRINT_TEXT,
        PRINT_FLAGS, /* of operand 0; operand 1 is the first name, and `text` goes between them */
        PRINT_SYMBOLIC, /* likewise */
    } kind;
    uint64_t number;
    const char *text;
    struct integer_type type;
    const struct trace_field *field;
    const struct print_arg *operands[3];
    struct print_arg *next; /* in a list */
};

struct trace_field {
    const char *name;
    uint32_t offset, size;
    /* Of its value or its elements. A system call's argument is stored wider than that. */
    struct integer_type type;
    bool is_pointer, is_array, is_text;
    bool is_dynamic;  /* __data_loc or __rel_loc: it says where its bytes are */
    bool is_relative; /* __rel_loc */
    enum field_style style;
    const struct print_arg *names; /* the list of those whose text names its value, or NULL */
};

struct trace_format {
    const char *system, *name;
    const struct trace_field *fields; /* without those that all tracepoints have */
    size_t field_count;
    bool is_swapped;
    uint8_t long_size;
};

/** Whether memprof was built with libtraceevent, without which no format is parsed. */
extern const bool can_parse_trace_formats;

/** NULL if it is corrupt. If only `print fmt` is not understood, the fields have no styles and no
 *  names. It borrows nothing. */
struct trace_format *trace_format_parse(const struct tracing_data *data,
                                        const struct format_file *file);
void trace_format_free(struct trace_format *format);
DEFINE_OWNED(trace_format)

/** NULL if there is none. */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);
