#include "tracepoint/traceevent.h"

#ifdef HAVE_LIBTRACEEVENT

#include "base/text.h"
#include "base/word_list.h"

#include <ctype.h>
#include <event-parse.h>
#include <unistd.h>

#define PRINT_LABEL "\nprint fmt:"
#define MAX_DEPTH 64

const bool can_parse_trace_formats = true;

static void *take_room(struct parsed_format *out, size_t size)
{
    size_t words = size / sizeof *out->room + 1;
    if (words > COUNT_OF(out->room) - out->used)
        _exit(0);
    out->used += words;
    return &out->room[out->used - words];
}

static const char *keep_text(struct parsed_format *out, const char *text)
{
    return memcpy(take_room(out, strlen(text)), text, strlen(text));
}

static struct integer_type type_named(const struct trace_format *format, const char *declared)
{
    const struct {
        struct integer_type type;
        const char *names;
    } types[] = {
        {{1, false}, "char,unsigned char,u8,bool"},
        {{1, true}, "signed char,s8"},
        {{2, false}, "unsigned short,u16,umode_t"},
        {{2, true}, "short,s16"},
        {{4, false}, "unsigned int,unsigned,u32,uid_t,gid_t,qid_t"},
        {{4, true}, "int,s32,pid_t,clockid_t,timer_t,mqd_t,key_t,key_serial_t,rwf_t"},
        {{8, false}, "unsigned long long,u64"},
        {{8, true}, "long long,s64,loff_t"},
        {{format->long_size, false}, "unsigned long,size_t"},
        {{format->long_size, true}, "long,off_t,ssize_t"},
    };
    static const char *const prefixes[] = {"__data_loc ", "__rel_loc ", "const ", "__"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        declared += text_starts_with(declared, prefixes[i]) ? strlen(prefixes[i]) : 0;
    OWNED_MEMORY char *name = string_format("%.*s", (int)strcspn(declared, "["), declared);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (name_is_among(name, types[i].names))
            return types[i].type;
    }
    return (struct integer_type){0};
}

static bool is_integer_size(unsigned size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct trace_field convert_field(struct parsed_format *out,
                                        const struct tep_format_field *from)
{
    struct trace_field field = {keep_text(out, from->name), (uint32_t)from->offset,
                                .size = (uint32_t)from->size};
    struct integer_type declared = type_named(&out->format, from->type);
    field.is_relative = text_starts_with(from->type, "__rel_loc");
    field.is_dynamic = field.is_relative || text_starts_with(from->type, "__data_loc");
    field.is_array =
        field.is_dynamic || from->flags & TEP_FIELD_IS_ARRAY || !is_integer_size(field.size);
    field.is_pointer = !field.is_dynamic && from->flags & TEP_FIELD_IS_POINTER;
    field.is_text = field.is_array && !field.is_pointer && strstr(from->type, "char") &&
                    !strstr(from->type, "signed char");
    field.type = (struct integer_type){(uint8_t)field.size, from->flags & TEP_FIELD_IS_SIGNED};
    if (field.is_array) {
        unsigned each = !field.is_dynamic && from->arraylen ? field.size / from->arraylen : 0;
        field.type.size = is_integer_size(each) ? (uint8_t)each : MAX(declared.size, 1);
        field.type.is_signed = declared.size ? declared.is_signed : each && field.type.is_signed;
    } else if (strcmp(out->format.system, "syscalls") == 0 && !field.is_pointer) {
        /* mmap declares its descriptor as a long, and others theirs as unsigned. */
        if (strcmp(field.name, "fd") == 0)
            declared = (struct integer_type){4, true};
        if (declared.size && declared.size <= field.size)
            field.type = declared;
    }
    return field;
}

/* Where an argument is no more than a field, perhaps cast. */
static const char *name_of_plain_field(const struct tep_print_arg *arg)
{
    while (arg && arg->type == TEP_PRINT_TYPE)
        arg = arg->typecast.item;
    if (arg && arg->type == TEP_PRINT_DYNAMIC_ARRAY)
        return arg->dynarray.field->name;
    return arg && arg->type == TEP_PRINT_FIELD ? arg->field.name : NULL;
}

static struct print_arg *keep_arg(struct parsed_format *out, struct print_arg arg)
{
    return memcpy(take_room(out, sizeof arg), &arg, sizeof arg);
}

/* False for the name of an enumerator, which some kernels leave in place of its value. */
static bool read_constant(const char *text, uint64_t *number)
{
    *number = strtoull(text, NULL, 0);
    return isdigit((unsigned char)text[*text == '-']);
}

static struct print_arg *convert_names(struct parsed_format *out,
                                       const struct tep_print_flag_sym *symbol)
{
    struct print_arg *first = NULL, **link = &first;
    for (uint64_t number = 0; symbol; symbol = symbol->next) {
        if (!read_constant(symbol->value, &number))
            continue;
        *link = keep_arg(
            out, (struct print_arg){PRINT_TEXT, number, .text = keep_text(out, symbol->str)});
        link = &(*link)->next;
    }
    return first;
}

static struct print_arg *convert_arg(struct parsed_format *out, const struct tep_print_arg *from,
                                     unsigned depth);

static void find_fields(const struct print_arg *arg, const struct trace_field **field,
                        bool *has_others)
{
    if (!arg)
        return;
    if (arg->kind == PRINT_FIELD) {
        *has_others |= *field && *field != arg->field;
        *field = arg->field;
    }
    for (size_t i = 0; i < COUNT_OF(arg->operands); i++)
        find_fields(arg->operands[i], field, has_others);
}

/* The one field that the argument depends on, or NULL. */
static const struct trace_field *sole_field(const struct print_arg *arg)
{
    const struct trace_field *field = NULL;
    bool has_others = false;
    find_fields(arg, &field, &has_others);
    return has_others ? NULL : field;
}

static bool is_constant(const struct print_arg *arg)
{
    const struct trace_field *field = NULL;
    find_fields(arg, &field, &(bool){false});
    return !field;
}

/* The library reads `field & (A | B)` as `(field & A) | B`, which no format means. */
static struct print_arg mend_mask(struct parsed_format *out, struct print_arg arg)
{
    const struct print_arg *left = arg.operands[0];
    if (strcmp(arg.text, "|") != 0 || !left || left->kind != PRINT_OPERATOR || !left->operands[0] ||
        strcmp(left->text, "|") == 0 || is_constant(left) || !is_constant(left->operands[1]) ||
        !is_constant(arg.operands[1]))
        return arg;
    struct print_arg mended = *left;
    arg.operands[0] = left->operands[1];
    mended.operands[1] = keep_arg(out, arg);
    return mended;
}

static struct print_arg *convert_operator(struct parsed_format *out,
                                          const struct tep_print_arg_op *op, unsigned depth)
{
    if (strcmp(op->op, "?") == 0) {
        struct print_arg choice = {.kind = PRINT_CHOICE};
        choice.operands[0] = convert_arg(out, op->left, depth);
        choice.operands[1] = convert_arg(out, op->right->op.left, depth);
        choice.operands[2] = convert_arg(out, op->right->op.right, depth);
        bool is_whole = choice.operands[0] && choice.operands[1] && choice.operands[2];
        return is_whole ? keep_arg(out, choice) : NULL;
    }
    struct print_arg arg = {PRINT_OPERATOR, .text = keep_text(out, op->op)};
    bool is_unary = op->left->type == TEP_PRINT_NULL;
    arg.operands[0] = is_unary ? NULL : convert_arg(out, op->left, depth);
    arg.operands[1] = convert_arg(out, op->right, depth);
    bool is_whole = (is_unary || arg.operands[0]) && arg.operands[1];
    return is_whole ? keep_arg(out, mend_mask(out, arg)) : NULL;
}

/* NULL if it has a part that memprof does not evaluate. */
static struct print_arg *convert_arg(struct parsed_format *out, const struct tep_print_arg *from,
                                     unsigned depth)
{
    struct print_arg arg = {0};
    if (!from || ++depth > MAX_DEPTH)
        return NULL;
    switch (from->type) {
    case TEP_PRINT_ATOM:
        /* The library drops a string's quotes, so only its use tells it from a number. */
        arg.text = keep_text(out, from->atom.atom);
        arg.kind = read_constant(arg.text, &arg.number) ? PRINT_NUMBER : PRINT_TEXT;
        return keep_arg(out, arg);
    case TEP_PRINT_FIELD:
        arg.kind = PRINT_FIELD;
        arg.field = trace_format_field(&out->format, from->field.name);
        return arg.field && !arg.field->is_array ? keep_arg(out, arg) : NULL;
    case TEP_PRINT_OP:
        return convert_operator(out, &from->op, depth);
    case TEP_PRINT_TYPE:
        arg = (struct print_arg){PRINT_CAST, .type = type_named(&out->format, from->typecast.type),
                                 .operands = {convert_arg(out, from->typecast.item, depth)}};
        break;
    case TEP_PRINT_FLAGS:
        arg = (struct print_arg){PRINT_FLAGS, .text = keep_text(out, from->flags.delim),
                                 .operands = {convert_arg(out, from->flags.field, depth),
                                              convert_names(out, from->flags.flags)}};
        break;
    case TEP_PRINT_SYMBOL:
        arg = (struct print_arg){PRINT_SYMBOLIC,
                                 .operands = {convert_arg(out, from->symbol.field, depth),
                                              convert_names(out, from->symbol.symbols)}};
        break;
    default:
        return NULL;
    }
    return arg.operands[0] ? keep_arg(out, arg) : NULL;
}

/* The field whose value the argument looks up in a list of names, or NULL. */
static const struct trace_field *named_field(const struct print_arg *arg)
{
    if (arg && arg->kind == PRINT_CHOICE) {
        const struct trace_field *field = named_field(arg->operands[1]);
        return field ? field : named_field(arg->operands[2]);
    }
    bool is_lookup = arg && (arg->kind == PRINT_FLAGS || arg->kind == PRINT_SYMBOLIC);
    return is_lookup ? sole_field(arg->operands[0]) : NULL;
}

struct conversion {
    enum field_style style;
    unsigned stars; /* arguments that come before its own */
    bool follows_directly;
};

/* Advances past the next conversion of a printf format; false if there is none. */
static bool next_conversion(const char **format, struct conversion *out)
{
    const char *at = *format;
    while ((at = strchr(at, '%')) && at[1] == '%')
        at += 2;
    if (!at)
        return false;
    *out = (struct conversion){SHOW_DECIMAL, .follows_directly = at == *format};
    for (at++; *at && strchr("0123456789#+-. *lLhzZjt", *at); at++)
        out->stars += *at == '*';
    char letter = *at;
    *format = at + (letter != 0);
    if (letter == 'x' || letter == 'X' || letter == 'p')
        out->style = SHOW_HEX;
    else if (letter == 'o' || letter == 's')
        out->style = letter == 'o' ? SHOW_OCTAL : SHOW_STRING;
    if (letter == 'p' && at[1] && strchr("sSfF", at[1]))
        out->style = SHOW_FUNCTION;
    else if (text_starts_with(at, "pI4") || text_starts_with(at, "pI6"))
        out->style = at[2] == '4' ? SHOW_IPV4 : SHOW_IPV6;
    return true;
}

/* The type of an array of bytes says little about whether it is text. */
static void set_style(struct trace_field *field, enum field_style style)
{
    field->style = style;
    if (field->is_array && field->type.size == 1)
        field->is_text = style == SHOW_STRING;
}

static void add_name(struct trace_field *field, struct print_arg *name)
{
    if (!field->names) {
        field->names = name;
        return;
    }
    struct print_arg *last = (struct print_arg *)field->names;
    while (last->next)
        last = last->next;
    last->next = name;
}

/* A field's names are its lookups, and a mark straight after one, as the + of sched_switch's R+. */
static void take_print_format(struct parsed_format *out, struct trace_field *fields,
                              const struct tep_print_fmt *print)
{
    const char *format = print->format ? print->format : "";
    const struct trace_field *last_named = NULL;
    struct conversion conversion;
    for (const struct tep_print_arg *from = print->args;
         from && next_conversion(&format, &conversion); from = from->next) {
        for (; conversion.stars && from->next; conversion.stars--)
            from = from->next;
        bool is_dump = from->type == TEP_PRINT_HEX || from->type == TEP_PRINT_HEX_STR;
        const char *plain = name_of_plain_field(is_dump ? from->hex.field : from);
        const struct trace_field *styled = plain ? trace_format_field(&out->format, plain) : NULL;
        if (styled && !styled->style)
            set_style(&fields[styled - fields], is_dump ? SHOW_HEX : conversion.style);

        struct print_arg *arg = conversion.style == SHOW_STRING ? convert_arg(out, from, 0) : NULL;
        const struct trace_field *named = named_field(arg);
        if (!named && arg && arg->kind == PRINT_CHOICE && conversion.follows_directly &&
            sole_field(arg) == last_named)
            named = last_named;
        if (named)
            add_name(&fields[named - fields], arg);
        last_named = named;
    }
}

static struct tep_event *parse_text(const struct trace_format *format, const char *text)
{
    struct tep_handle *tep = tep_alloc();
    struct tep_event *event = NULL;
    tep_set_long_size(tep, format->long_size);
    return tep_parse_format(tep, &event, text, strlen(text), format->system) ? NULL : event;
}

/* The library stops at a field that it cannot read, and may not say so. */
static int count_fields(const char *text)
{
    int count = 0;
    for (; (text = strstr(text, "\tfield")); text++)
        count++;
    return count;
}

/* The fields come first and alone, so that they survive whatever `print fmt` does. */
void traceevent_parse(const struct tracing_data *data, const struct format_file *file,
                      struct parsed_format *out)
{
    struct trace_format *format = &out->format;
    format->system = keep_text(out, file->system);
    format->long_size = data->long_size;
    format->is_swapped = data->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    OWNED_MEMORY char *text = string_format("%.*s", (int)file->text.size, file->text.bytes);
    const char *print = strstr(text, PRINT_LABEL);
    OWNED_MEMORY char *head =
        string_format("%.*s" PRINT_LABEL " \"\"\n", print ? (int)(print - text) : 0, text);
    const struct tep_event *event = parse_text(format, head);
    if (!event || event->format.nr_common + event->format.nr_fields < count_fields(head))
        return;
    format->name = keep_text(out, event->name);
    struct trace_field *fields = take_room(out, (size_t)event->format.nr_fields * sizeof *fields);
    for (const struct tep_format_field *from = event->format.fields; from; from = from->next)
        fields[format->field_count++] = convert_field(out, from);
    format->fields = fields;
    out->has_fields = true;

    event = parse_text(format, text);
    if (event && !(event->flags & TEP_EVENT_FL_FAILED))
        take_print_format(out, fields, &event->print_fmt);
}

#else

const bool can_parse_trace_formats = false;

void traceevent_parse(const struct tracing_data *data, const struct format_file *file,
                      struct parsed_format *out)
{
    (void)data, (void)file, (void)out;
}

#endif
