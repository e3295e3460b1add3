#include "tracepoint/syscalls.h"

#include "arch/instruction.h"
#include "base/text.h"
#include "base/word_list.h"
#include "tracepoint/signatures.h"

#include <stdio.h>

#define MAX_ARGUMENTS 6
#define NAME_BYTES 40
#define MAX_ERROR 4095
#define ENTER_PREFIX "sys_enter_"
#define EXIT_PREFIX "sys_exit_"

struct argument {
    char name[NAME_BYTES];
    struct integer_type type;
    bool is_pointer;
    const struct argument_style *style;
    /* In a tracepoint of its own call; the second, or NULL, is the text that it points to. */
    const struct trace_field *field, *pointee;
};

struct call {
    uint64_t key; /* the address of the format, or the call's number */
    char name[NAME_BYTES];
    size_t count;
    struct argument arguments[MAX_ARGUMENTS];
};

struct syscalls syscalls_make(void)
{
    return (struct syscalls){TABLE_OF(struct call), TABLE_OF(struct call)};
}

void syscalls_clear(struct syscalls *syscalls)
{
    table_clear(&syscalls->by_tracepoint);
    table_clear(&syscalls->by_number);
}

static struct argument *add_argument(struct call *call, const char *name, size_t length)
{
    struct argument *argument = &call->arguments[call->count++];
    snprintf(argument->name, sizeof argument->name, "%.*s", (int)length, name);
    argument->style = argument_style_of(call->name, argument->name);
    return argument;
}

/* The first field is the call's number. */
static const struct call *call_of_format(struct syscalls *syscalls,
                                         const struct trace_format *format, const char *name)
{
    bool is_new = false;
    struct call *call =
        table_insert(&syscalls->by_tracepoint, &(uint64_t){(uintptr_t)format}, &is_new);
    if (!is_new)
        return call;
    snprintf(call->name, sizeof call->name, "%s", name);
    for (size_t i = 0; i < format->field_count && call->count < MAX_ARGUMENTS; i++) {
        const struct trace_field *field = &format->fields[i];
        if (field->is_array || (!i && name_is_among(field->name, "__syscall_nr,nr")))
            continue;
        struct argument *argument = add_argument(call, field->name, strlen(field->name));
        OWNED_MEMORY char *pointee = string_format("__%s_val", field->name);
        argument->type = field->type;
        argument->is_pointer = field->is_pointer;
        argument->field = field;
        argument->pointee = trace_format_field(format, pointee);
    }
    return call;
}

static struct integer_type type_of_letter(int letter)
{
    return (struct integer_type){letter == 'l' || letter == 'z' ? 8 : 4,
                                 letter != 'u' && letter != 'z'};
}

/* NULL if the number has no name. */
static const struct call *call_of_number(struct syscalls *syscalls, const struct syscall_abi *abi,
                                         uint64_t number)
{
    struct call *call = table_find(&syscalls->by_number, &number);
    struct span name = call ? (struct span){0} : syscall_name(abi, number);
    if (!name.size)
        return call;
    call = table_insert(&syscalls->by_number, &number, NULL);
    snprintf(call->name, sizeof call->name, "%.*s", (int)name.size, name.bytes);
    for (const char *at = signature_of(call->name); *at && call->count < MAX_ARGUMENTS;) {
        bool is_pointer = *at == '*';
        at += is_pointer;
        size_t length = strcspn(at, ": ");
        struct argument *argument = add_argument(call, at, length);
        argument->is_pointer = is_pointer;
        argument->type = type_of_letter(is_pointer ? 'z' : at[length] == ':' ? at[length + 1] : 0);
        at += strcspn(at, " ");
        at += *at != 0;
    }
    return call;
}

/* The kernel reads some arguments only if a flag or command asks for them. The others hold whatever
 * was in the register. */
static bool is_unused(const struct call *call, size_t index, const uint64_t *values)
{
    static const struct {
        const char *calls;
        size_t first, decider;
        uint64_t mask, value;
    } rules[] = {
        {"open", 2, 1, 020000100, 0},                /* no O_CREAT or O_TMPFILE */
        {"openat", 3, 2, 020000100, 0},              /* likewise */
        {"mmap,mmap2,mmap_pgoff", 4, 3, 0x20, 0x20}, /* MAP_ANONYMOUS */
        {"mremap", 4, 3, 6, 0},                      /* no MREMAP_FIXED or MREMAP_DONTUNMAP */
        {"futex", 4, 1, 0x7f, 0},                    /* FUTEX_WAIT */
        {"futex", 3, 1, 0x7f, 1},                    /* FUTEX_WAKE */
        {"fcntl,fcntl64", 2, 1, ~UINT64_C(2), 1},    /* F_GETFD or F_GETFL */
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (index >= rules[i].first &&
            (values[rules[i].decider] & rules[i].mask) == rules[i].value &&
            name_is_among(call->name, rules[i].calls))
            return true;
    }
    return false;
}

static void append_value(const struct syscall_abi *abi, struct trace_record record,
                         const struct argument *argument, uint64_t value, struct buffer *out)
{
    struct field_value text = {0};
    if (argument->pointee && argument->pointee->is_text)
        text = trace_record_value(record, argument->pointee);
    if (text.left.left)
        bytes_append_quoted(out, (struct span){text.left.next, text.left.left});
    else if (argument->is_pointer)
        buffer_hex(out, value);
    else if (!argument->style || !argument_style_append(argument->style, abi, value, out))
        integer_append(out, value, argument->type.is_signed);
}

static void append_entry(const struct syscall_abi *abi, struct trace_record record,
                         const struct call *call, const uint64_t *values, struct buffer *out)
{
    const char *separator = "";
    buffer_printf(out, "%s(", call->name);
    for (size_t i = 0; i < call->count; i++) {
        const struct argument *argument = &call->arguments[i];
        if ((!values[i] && !(argument->style && argument_style_shows_zero(argument->style))) ||
            (abi && is_unused(call, i, values)))
            continue;
        buffer_printf(out, "%s%s: ", separator, argument->name);
        append_value(abi, record, argument, values[i], out);
        separator = ", ";
    }
    buffer_u8(out, ')');
}

static bool append_exit(const struct syscall_abi *abi, struct trace_record record, const char *name,
                        struct buffer *out)
{
    uint64_t result = 0;
    const struct trace_field *field = trace_format_field(record.format, "ret");
    if (!trace_record_number(record, field, &result))
        return false;
    buffer_printf(out, "%s() = ", name);
    size_t start = out->size;
    bool is_error = result && -result <= MAX_ERROR;
    buffer_puts(out, "-1 ");
    if (is_error && error_name_append(abi, -result, out))
        return true;
    out->size = start;
    if (!is_error && name_is_among(name, "brk,mmap,mmap2,mmap_pgoff,mremap,shmat"))
        buffer_hex(out, extend_bytes(result, field->type.size, false));
    else
        integer_append(out, result, true);
    return true;
}

static bool append_named(struct syscalls *syscalls, const struct syscall_abi *abi,
                         struct trace_record record, struct buffer *out)
{
    const char *event = record.format->name;
    if (text_starts_with(event, EXIT_PREFIX))
        return append_exit(abi, record, event + strlen(EXIT_PREFIX), out);
    if (!text_starts_with(event, ENTER_PREFIX))
        return false;
    const struct call *call = call_of_format(syscalls, record.format, event + strlen(ENTER_PREFIX));
    uint64_t values[MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (!trace_record_number(record, call->arguments[i].field, &values[i]))
            return false;
    }
    append_entry(abi, record, call, values, out);
    return true;
}

static bool append_numbered(struct syscalls *syscalls, const struct syscall_abi *abi,
                            struct trace_record record, struct buffer *out)
{
    uint64_t number = 0, values[MAX_ARGUMENTS] = {0};
    if (!trace_record_number(record, trace_format_field(record.format, "id"), &number))
        return false;
    const struct call *call = call_of_number(syscalls, abi, number);
    const struct trace_field *registers = trace_format_field(record.format, "args");
    if (!call || !registers)
        return call && append_exit(abi, record, call->name, out);
    struct field_value value = trace_record_value(record, registers);
    for (size_t i = 0; i < call->count; i++) {
        struct integer_type type = call->arguments[i].type;
        if (!field_value_next(&value, &values[i]))
            return false;
        values[i] = extend_bytes(values[i], type.size, type.is_signed);
    }
    append_entry(abi, record, call, values, out);
    return true;
}

bool syscalls_append(struct syscalls *syscalls, const struct syscall_abi *abi,
                     struct trace_record record, bool is_32_bit, struct buffer *out)
{
    const struct trace_format *format = record.format;
    if (strcmp(format->system, "syscalls") == 0)
        return append_named(syscalls, abi, record, out);
    return strcmp(format->system, "raw_syscalls") == 0 && abi && !is_32_bit &&
           format->long_size == 8 && append_numbered(syscalls, abi, record, out);
}
