#include "perfdata/simpleperf.h"

#include "base/text.h"
#include "perfdata/format.h"

#include <inttypes.h>

/* perf's has only the size of the data that follows it, and padding. */
#define PERF_TRACING_RECORD_BYTES 16
/* Android's dynamic linker has this before each of its names, mangled or not. */
#define LINKER_PREFIX "__dl_"

bool record_holds_tracing_data(struct record_header header)
{
    return header.type == SIMPLEPERF_RECORD_TRACING_DATA ||
           (header.type == PERF_RECORD_HEADER_TRACING_DATA &&
            header.size > PERF_TRACING_RECORD_BYTES);
}

static void take_event_ids(struct recording *recording, struct cursor *in)
{
    struct cursor pairs = cursor_over(cursor_array(in, cursor_u64(in), 16), in->swap);
    while (pairs.left) {
        uint64_t index = cursor_u64(&pairs), id = cursor_u64(&pairs);
        if (index < recording->evsels.count)
            recording_add_id(recording, recording->evsels.items[index], id);
        else
            in->overrun = true;
    }
}

/* The others are for debugging simpleperf. Those of call chains repeat what the samples have. */
static bool take_whole_record(struct recording *recording, struct span record)
{
    struct cursor in = cursor_over(record, recording->swapped);
    struct record_header header = record_header_read(&in);
    if (record_size(header) != record.size)
        return false;
    if (record_holds_tracing_data(header))
        return recording_take_tracing_data(recording, cursor_span(&in, cursor_u32(&in)));
    if (header.type == SIMPLEPERF_RECORD_EVENT_IDS)
        take_event_ids(recording, &in);
    if (header.type == SIMPLEPERF_RECORD_KERNEL_SYMBOLS) {
        struct span text = cursor_span(&in, cursor_u32(&in));
        recording->symbols.kallsyms.size = 0;
        buffer_append(&recording->symbols.kallsyms, text.bytes, text.size);
    }
    return !in.overrun;
}

bool simpleperf_take_record(struct recording *recording, struct buffer *split, struct span record)
{
    struct cursor in = cursor_over(record, recording->swapped);
    uint32_t type = record_header_read(&in).type;
    if (type == SIMPLEPERF_RECORD_SPLIT) {
        buffer_append(split, in.next, MIN(in.left, MAX_SIMPLEPERF_RECORD_BYTES - split->size));
        return true;
    }
    SCOPED(buffer) joined = *split;
    *split = (struct buffer){0};
    if (type == SIMPLEPERF_RECORD_SPLIT_END)
        return take_whole_record(recording, (struct span){joined.bytes, joined.size});
    return take_whole_record(recording, record) && !joined.size;
}

static void add_symbol(struct recording *recording, struct recorded_file *file, uint64_t start,
                       uint64_t size, struct span name)
{
    if (!size || !name.size || start + size < start)
        return;
    size_t prefix = strlen(LINKER_PREFIX);
    if (name.size > prefix && memcmp(name.bytes, LINKER_PREFIX, prefix) == 0)
        name = (struct span){name.bytes + prefix, name.size - prefix};
    const char *kept = recorded_symbols_keep(&recording->symbols, name.bytes, name.size);
    vec_push(&file->symbols, (struct recorded_symbol){start, start + size, kept});
}

/* The symbols of a damaged file might be placed wrongly. */
static void add_file(struct recording *recording, struct recorded_file file, bool is_damaged)
{
    if (is_damaged || !file.path)
        vec_clear(&file.symbols);
    else
        recorded_symbols_add(&recording->symbols, file);
}

static struct span next_text(struct cursor *in)
{
    const char *text = cursor_next_string(in);
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static bool decode_file(struct recording *recording, struct cursor in)
{
    struct span path = next_text(&in);
    struct recorded_file file = {.code_offset = UNKNOWN_CODE_OFFSET};
    file.path = recorded_symbols_keep(&recording->symbols, path.bytes, path.size);
    file.kind = cursor_u32(&in);
    file.code_address = cursor_u64(&in);
    for (uint32_t count = cursor_u32(&in); count && !in.overrun; count--) {
        uint64_t start = cursor_u64(&in), size = cursor_u32(&in);
        add_symbol(recording, &file, start, size, next_text(&in));
    }
    if (in.left && (file.kind == RECORDED_ELF || file.kind == RECORDED_MODULE))
        file.code_offset = cursor_u64(&in);
    add_file(recording, file, in.overrun);
    return !in.overrun;
}

/* Later versions write the same as protocol buffers. */

struct message_field {
    uint64_t number;
    uint64_t value;    /* of an integer */
    struct span bytes; /* of a string or a message */
};

static uint64_t read_varint(struct cursor *in)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = cursor_u8(in);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* False at the end of the message, and at damage. */
static bool next_field(struct cursor *in, struct message_field *field)
{
    enum {
        WIRE_VARINT = 0,
        WIRE_64 = 1,
        WIRE_SIZED = 2,
        WIRE_32 = 5
    };
    if (!in->left)
        return false;
    uint64_t tag = read_varint(in), wire = tag & 7;
    *field = (struct message_field){.number = tag >> 3};
    if (wire == WIRE_VARINT)
        field->value = read_varint(in);
    else if (wire == WIRE_SIZED)
        field->bytes = cursor_span(in, read_varint(in));
    else
        cursor_span(in, wire == WIRE_64 ? 8 : wire == WIRE_32 ? 4 : UINT64_MAX);
    return !in->overrun;
}

/* A field that is left out is 0. */
static struct message_field field_of(struct span message, uint64_t number)
{
    struct cursor in = cursor_over(message, false);
    for (struct message_field field; next_field(&in, &field);) {
        if (field.number == number)
            return field;
    }
    return (struct message_field){0};
}

static bool decode_file_message(struct recording *recording, struct cursor in)
{
    enum {
        PATH = 1,
        KIND,
        CODE_ADDRESS,
        SYMBOL,
        DEX_FILE,
        ELF_FILE,
        MODULE
    };
    enum {
        START = 1,
        SIZE,
        NAME
    };
    struct recorded_file file = {.code_offset = UNKNOWN_CODE_OFFSET};
    for (struct message_field field; next_field(&in, &field);) {
        struct span inner = field.bytes;
        if (field.number == PATH)
            file.path = recorded_symbols_keep(&recording->symbols, inner.bytes, inner.size);
        else if (field.number == KIND)
            file.kind = (enum recorded_kind)field.value;
        else if (field.number == CODE_ADDRESS)
            file.code_address = field.value;
        else if (field.number == SYMBOL)
            add_symbol(recording, &file, field_of(inner, START).value, field_of(inner, SIZE).value,
                       field_of(inner, NAME).bytes);
        else if (field.number == ELF_FILE || field.number == MODULE)
            file.code_offset = field_of(inner, 1).value;
    }
    add_file(recording, file, in.overrun);
    return !in.overrun;
}

static void decode_each(struct recording *recording, struct cursor *in,
                        bool (*decode)(struct recording *, struct cursor))
{
    bool are_all_sound = true;
    while (in->left)
        are_all_sound &= decode(recording, cursor_over(cursor_span(in, cursor_u32(in)), in->swap));
    in->overrun |= !are_all_sound;
    recording->is_of_simpleperf = true;
}

void simpleperf_decode_files(struct recording *recording, struct cursor *in)
{
    decode_each(recording, in, decode_file);
}

void simpleperf_decode_file_messages(struct recording *recording, struct cursor *in)
{
    decode_each(recording, in, decode_file_message);
}

/* Each line is "name,type,config". */
static void name_evsel(struct evsel *evsel, const char *lines)
{
    const struct perf_event_attr *attr = &evsel->attr;
    OWNED_MEMORY char *ending =
        string_format(",%" PRIu32 ",%" PRIu64, attr->type, (uint64_t)attr->config);
    OWNED_MEMORY char *copy = string_copy(lines);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        if (text_ends_with(line, ending)) {
            line[strlen(line) - strlen(ending)] = 0;
            recording_name_evsel(evsel, line);
            return;
        }
    }
}

void simpleperf_decode_meta_info(struct recording *recording, struct cursor *in)
{
    recording->is_of_simpleperf = true;
    const char *event_types = "";
    while (in->left) {
        const char *key = cursor_next_string(in), *value = cursor_next_string(in);
        event_types = strcmp(key, "event_type_info") == 0 ? value : event_types;
    }
    VEC_FOR(evsel, &recording->evsels)
        name_evsel(*evsel, event_types);
}

/* Recent versions take the stack dump out of the attr once they have unwound it. */
static bool asked_for_dwarf(const struct recording *recording)
{
    bool is_dwarf = false;
    char *const *words = recording->command.items;
    for (size_t i = 1; i < recording->command.count; i++) {
        if (strcmp(words[i - 1], "--call-graph") == 0)
            return text_starts_with(words[i], "dwarf");
        is_dwarf |= strcmp(words[i], "-g") == 0;
    }
    return is_dwarf;
}

void simpleperf_adjust_evsels(struct recording *recording)
{
    const char *program = recording->command.count ? recording->command.items[0] : "";
    recording->is_of_simpleperf |=
        !recording->format_version && text_starts_with(path_base_name(program), "simpleperf");
    if (!recording->is_of_simpleperf)
        return;
    bool is_dwarf = asked_for_dwarf(recording);
    VEC_FOR(item, &recording->evsels) {
        struct evsel *evsel = *item;
        struct perf_event_attr *attr = &evsel->attr;
        evsel->has_adjusted_callchains = true;
        attr->exclude_callchain_user |= is_dwarf;
        /* The names lack their modifiers, so two events may have one. */
        if (attr->exclude_kernel != attr->exclude_user && !evsel->is_tracepoint) {
            OWNED_MEMORY char *name =
                string_format("%s:%c", evsel->name, attr->exclude_kernel ? 'u' : 'k');
            recording_name_evsel(evsel, name);
        }
    }
}
