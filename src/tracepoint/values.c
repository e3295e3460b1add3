#include "tracepoint/values.h"

#include "arch/instruction.h"

/* Recent kernels add what a system call's pointer points to, which may hold any byte. */
static bool is_copy_of_buffer(const struct trace_format *format, const struct trace_field *field)
{
    return field->is_dynamic && strcmp(format->system, "syscalls") == 0;
}

static size_t length_of_text(struct span bytes, bool may_hold_zeros)
{
    if (may_hold_zeros)
        return bytes.size - (bytes.size && !bytes.bytes[bytes.size - 1]);
    return bytes.size ? strnlen((const char *)bytes.bytes, bytes.size) : 0;
}

struct field_value trace_record_value(struct trace_record record, const struct trace_field *field)
{
    struct cursor in = cursor_over(record.bytes, record.format->is_swapped);
    cursor_span(&in, field->offset);
    /* An array with no size runs to the end. */
    uint64_t size = field->size ? field->size : in.left;
    if (field->is_dynamic) {
        uint32_t place = cursor_u32(&in);
        size = place >> 16;
        if (!field->is_relative && !in.overrun)
            in = cursor_over(record.bytes, in.swap);
        cursor_span(&in, place & UINT16_MAX);
    }
    struct span bytes = cursor_span(&in, size);
    if (field->is_text)
        bytes.size = length_of_text(bytes, is_copy_of_buffer(record.format, field));
    return (struct field_value){field, cursor_over(bytes, in.swap), !in.overrun};
}

bool field_value_next(struct field_value *value, uint64_t *number)
{
    const struct trace_field *field = value->field;
    struct cursor *in = &value->left;
    unsigned size = field->is_array ? field->type.size : field->size;
    uint64_t stored = size == 8   ? cursor_u64(in)
                      : size == 4 ? cursor_u32(in)
                      : size == 2 ? cursor_u16(in)
                                  : cursor_u8(in);
    *number = extend_bytes(stored, field->type.size, field->type.is_signed);
    return !in->overrun;
}

bool trace_record_number(struct trace_record record, const struct trace_field *field,
                         uint64_t *number)
{
    if (!field || field->is_array)
        return false;
    struct field_value value = trace_record_value(record, field);
    return field_value_next(&value, number);
}

/* What is narrower than an int becomes one. */
static bool is_unsigned(const struct print_arg *arg)
{
    struct integer_type type = !arg         ? (struct integer_type){0}
                               : arg->field ? arg->field->type
                                            : arg->type;
    return type.size >= sizeof(int) && !type.is_signed;
}

#define PAIR(first, second) ((first) << 8 | (second))

/* False for a division by zero, and for an operator that C's integers lack. */
static bool apply(const struct print_arg *arg, uint64_t left, uint64_t right, uint64_t *out)
{
    int order = is_unsigned(arg->operands[0]) || is_unsigned(arg->operands[1])
                    ? COMPARE(left, right)
                    : COMPARE((int64_t)left, (int64_t)right);
    /* clang-format off */
    switch (*arg->text ? PAIR(arg->text[0], arg->text[1]) : 0) {
    case PAIR('+', 0):   *out = left + right; break;
    case PAIR('-', 0):   *out = left - right; break;
    case PAIR('*', 0):   *out = left * right; break;
    case PAIR('/', 0):   *out = right ? left / right : 0; return right;
    case PAIR('%', 0):   *out = right ? left % right : 0; return right;
    case PAIR('&', 0):   *out = left & right; break;
    case PAIR('|', 0):   *out = left | right; break;
    case PAIR('^', 0):   *out = left ^ right; break;
    case PAIR('~', 0):   *out = ~right; break;
    case PAIR('!', 0):   *out = !right; break;
    case PAIR('<', '<'): *out = right < 64 ? left << right : 0; break;
    case PAIR('>', '>'): *out = right < 64 ? left >> right : 0; break;
    case PAIR('&', '&'): *out = left && right; break;
    case PAIR('|', '|'): *out = left || right; break;
    case PAIR('=', '='): *out = order == 0; break;
    case PAIR('!', '='): *out = order != 0; break;
    case PAIR('<', 0):   *out = order < 0; break;
    case PAIR('<', '='): *out = order <= 0; break;
    case PAIR('>', 0):   *out = order > 0; break;
    case PAIR('>', '='): *out = order >= 0; break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

static bool evaluate(struct trace_record record, const struct print_arg *arg, uint64_t *out)
{
    uint64_t first = 0, second = 0;
    if (arg->operands[0] && !evaluate(record, arg->operands[0], &first))
        return false;
    switch (arg->kind) {
    case PRINT_NUMBER:
        *out = arg->number;
        return true;
    case PRINT_FIELD:
        return trace_record_number(record, arg->field, out);
    case PRINT_CAST:
        *out = arg->type.size ? extend_bytes(first, arg->type.size, arg->type.is_signed) : first;
        return true;
    case PRINT_OPERATOR:
        return evaluate(record, arg->operands[1], &second) && apply(arg, first, second, out);
    case PRINT_CHOICE:
        return evaluate(record, arg->operands[first ? 1 : 2], out);
    default:
        return false;
    }
}

static void append_flags(const struct print_arg *flags, uint64_t value, struct buffer *out)
{
    const char *separator = "";
    for (const struct print_arg *name = flags->operands[1]; name; name = name->next) {
        if (name->number && (value & name->number) == name->number) {
            buffer_printf(out, "%s%s", separator, name->text);
            separator = flags->text;
            value &= ~name->number;
        }
    }
    if (value) {
        buffer_puts(out, separator);
        buffer_hex(out, value);
    }
}

static bool append_symbol(const struct print_arg *name, uint64_t value, struct buffer *out)
{
    while (name && name->number != value)
        name = name->next;
    if (name)
        buffer_puts(out, name->text);
    return name;
}

static bool append_text(struct trace_record record, const struct print_arg *arg, struct buffer *out)
{
    uint64_t value = 0;
    if (arg->operands[0] && !evaluate(record, arg->operands[0], &value))
        return false;
    switch (arg->kind) {
    case PRINT_NUMBER:
    case PRINT_TEXT:
        buffer_puts(out, arg->text);
        return true;
    case PRINT_CHOICE:
        return append_text(record, arg->operands[value ? 1 : 2], out);
    case PRINT_FLAGS:
        append_flags(arg, value, out);
        return true;
    case PRINT_SYMBOLIC:
        return append_symbol(arg->operands[1], value, out);
    default:
        return false;
    }
}

bool trace_record_append_names(struct trace_record record, const struct trace_field *field,
                               struct buffer *out)
{
    size_t start = out->size;
    for (const struct print_arg *arg = field->names; arg; arg = arg->next) {
        size_t before = out->size;
        bool needs_bar = before > start && arg->kind != PRINT_CHOICE;
        buffer_puts(out, needs_bar ? "|" : "");
        if (!append_text(record, arg, out)) {
            out->size = start;
            return false;
        }
        if (out->size == before + needs_bar)
            out->size = before;
    }
    /* A dash stands for a value that has no name. */
    if (out->size == start + 1 && out->bytes[start] == '-')
        out->size = start;
    return out->size > start;
}

void integer_append(struct buffer *out, uint64_t number, bool is_signed)
{
    bool is_negative = is_signed && number > INT64_MAX;
    if (is_negative)
        buffer_u8(out, '-');
    buffer_decimal(out, is_negative ? -number : number);
}

static void append_escaped(struct buffer *out, struct span bytes, const char *escaped)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if (strchr(escaped, bytes.bytes[i]))
            buffer_u8(out, '\\');
        if (bytes.bytes[i])
            buffer_u8(out, bytes.bytes[i]);
        else
            buffer_puts(out, "x00");
    }
}

void bytes_append_as_text(struct buffer *out, struct span bytes)
{
    append_escaped(out, bytes, "");
}

void bytes_append_quoted(struct buffer *out, struct span bytes)
{
    buffer_u8(out, '"');
    append_escaped(out, bytes, "\"\\");
    buffer_u8(out, '"');
}
