#include "tracepoint/decoder.h"

#include "arch/instruction.h"
#include "tracepoint/json.h"
#include "tracepoint/syscalls.h"

#include <arpa/inet.h>
#include <inttypes.h>

struct known_format {
    uint64_t key; /* the tracepoint's id */
    struct trace_format *format;
};

struct kernel_string {
    uint64_t key; /* its address */
    struct span text;
};

struct trace_decoder {
    const struct recording *recording;
    struct kernel *kernel;
    struct table formats, strings;
    struct syscalls syscalls;
    struct buffer text, json, printk_formats;
    bool has_warned;
};

struct trace_decoder *trace_decoder_new(const struct recording *recording, struct kernel *kernel)
{
    struct trace_decoder *decoder = NEW(struct trace_decoder);
    *decoder = (struct trace_decoder){recording, kernel, TABLE_OF(struct known_format),
                                      TABLE_OF(struct kernel_string), .syscalls = syscalls_make()};
    return decoder;
}

void trace_decoder_free(struct trace_decoder *decoder)
{
    if (!decoder)
        return;
    TABLE_FOR(struct known_format, known, &decoder->formats)
        trace_format_free(known->format);
    table_clear(&decoder->formats);
    table_clear(&decoder->strings);
    syscalls_clear(&decoder->syscalls);
    buffer_clear(&decoder->text);
    buffer_clear(&decoder->json);
    buffer_clear(&decoder->printk_formats);
    free(decoder);
}

static struct trace_format *parse_format(struct trace_decoder *decoder, const struct evsel *evsel)
{
    const struct tracing_data *data = &decoder->recording->tracing;
    const struct format_file *file = tracing_data_format(data, evsel_tracepoint_id(evsel));
    struct trace_format *format =
        file && can_parse_trace_formats ? trace_format_parse(data, file) : NULL;
    if (format || decoder->has_warned)
        return format;
    decoder->has_warned = !can_parse_trace_formats || !data->formats.count;
    if (!can_parse_trace_formats)
        warning("this memprof was built without libtraceevent, so it shows no tracepoint's fields");
    else if (!data->formats.count)
        warning("the recording lacks its tracepoints' formats, so their fields are not shown");
    else
        warning("the format of %s is %s, so its fields are not shown", evsel->name,
                file ? "corrupt" : "not in the recording");
    return NULL;
}

static struct trace_record record_of(struct trace_decoder *decoder, const struct sample *sample)
{
    /* A count that is read in a leader's sample comes with the leader's record. */
    if (!sample->trace.size || sample->evsel->leader)
        return (struct trace_record){0};
    bool is_new = false;
    uint64_t id = evsel_tracepoint_id(sample->evsel);
    struct known_format *known = table_insert(&decoder->formats, &id, &is_new);
    if (is_new)
        known->format = parse_format(decoder, sample->evsel);
    return (struct trace_record){known->format, sample->trace};
}

const char *trace_decoder_json(struct trace_decoder *decoder, const struct sample *sample)
{
    struct trace_record record = record_of(decoder, sample);
    if (!record.format)
        return NULL;
    decoder->json.size = 0;
    trace_json_append(record, &decoder->json);
    return buffer_text(&decoder->json);
}

/* A line is: 0xffffffff82825f24 : "thaw_processes" */
static void index_strings(struct trace_decoder *decoder)
{
    struct span lines = decoder->recording->tracing.printk_formats;
    buffer_append(&decoder->printk_formats, lines.bytes, lines.size);
    char *rest = (char *)buffer_text(&decoder->printk_formats);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *open = strchr(line, '"'), *close = strrchr(line, '"');
        uint64_t address = strtoull(line, NULL, 16);
        if (open == close)
            continue;
        struct kernel_string *string = table_insert(&decoder->strings, &address, NULL);
        string->text = (struct span){(const uint8_t *)open + 1, (size_t)(close - open - 1)};
    }
}

static bool append_kernel_string(struct trace_decoder *decoder, uint64_t address)
{
    if (!decoder->printk_formats.size)
        index_strings(decoder);
    const struct kernel_string *string = table_find(&decoder->strings, &address);
    if (string)
        buffer_printf(&decoder->text, "\"%.*s\"", (int)string->text.size, string->text.bytes);
    return string;
}

static bool append_function(struct trace_decoder *decoder, uint64_t address)
{
    if (!kernel_owns(decoder->kernel, address))
        return false;
    uint64_t bias = 0;
    struct binary *vmlinux = kernel_binary_at(decoder->kernel, address, &bias);
    struct symbol *symbol = vmlinux ? binary_function_symbol(vmlinux, address - bias) : NULL;
    struct kernel_name name = kernel_function_at(decoder->kernel, address);
    if (symbol)
        name = (struct kernel_name){.symbol = binary_function_name(vmlinux, symbol),
                                    .offset = address - bias - symbol->start};
    if (name.symbol)
        buffer_puts(&decoder->text, name.symbol);
    if (name.symbol && name.offset)
        buffer_printf(&decoder->text, "+%#" PRIx64, name.offset);
    return name.symbol;
}

static void append_number(struct trace_decoder *decoder, const struct trace_field *field,
                          uint64_t number)
{
    struct buffer *out = &decoder->text;
    enum field_style style = field->style;
    if ((style == SHOW_FUNCTION && append_function(decoder, number)) ||
        (style == SHOW_STRING && append_kernel_string(decoder, number)))
        return;
    uint64_t bits = extend_bytes(number, field->type.size, false);
    /* With nothing said of it, what is this large is an address or a set of flags. */
    bool is_hex = style == SHOW_HEX || style == SHOW_FUNCTION || field->is_pointer ||
                  (style == SHOW_UNSAID && !field->type.is_signed && bits >> 44);
    if (is_hex)
        buffer_hex(out, bits);
    else if (style == SHOW_OCTAL)
        buffer_printf(out, "%#" PRIo64, bits);
    else
        integer_append(out, number, field->type.is_signed);
}

static bool append_ip_address(struct buffer *out, const struct field_value *value)
{
    enum field_style style = value->field->style;
    char text[INET6_ADDRSTRLEN];
    if (!(style == SHOW_IPV4 && value->left.left == sizeof(struct in_addr)) &&
        !(style == SHOW_IPV6 && value->left.left == sizeof(struct in6_addr)))
        return false;
    inet_ntop(style == SHOW_IPV4 ? AF_INET : AF_INET6, value->left.next, text, sizeof text);
    buffer_puts(out, text);
    return true;
}

static void append_field(struct trace_decoder *decoder, struct trace_record record,
                         const struct trace_field *field)
{
    struct buffer *out = &decoder->text;
    struct field_value value = trace_record_value(record, field);
    if (!value.is_whole) {
        buffer_u8(out, '?');
    } else if (field->is_text) {
        bytes_append_quoted(out, (struct span){value.left.next, value.left.left});
    } else if (!append_ip_address(out, &value) && !trace_record_append_names(record, field, out)) {
        const char *separator = "";
        buffer_puts(out, field->is_array ? "[" : "");
        for (uint64_t number = 0; field_value_next(&value, &number); separator = ", ") {
            buffer_puts(out, separator);
            append_number(decoder, field, number);
        }
        buffer_puts(out, field->is_array ? "]" : "");
    }
}

const char *trace_decoder_text(struct trace_decoder *decoder, const struct sample *sample,
                               bool is_32_bit)
{
    struct trace_record record = record_of(decoder, sample);
    if (!record.format)
        return NULL;
    struct buffer *out = &decoder->text;
    out->size = 0;
    const struct syscall_abi *abi = syscall_abi_of(decoder->recording->arch);
    if (syscalls_append(&decoder->syscalls, abi, record, is_32_bit, out))
        return buffer_text(out);
    buffer_printf(out, "%s(", record.format->name);
    for (size_t i = 0; i < record.format->field_count; i++) {
        buffer_printf(out, "%s%s: ", i ? ", " : "", record.format->fields[i].name);
        append_field(decoder, record, &record.format->fields[i]);
    }
    buffer_u8(out, ')');
    return buffer_text(out);
}
