#include "perfdata/tracing_data.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

#define MAGIC "\027\010Dtracing"
#define VERSION "0.6"
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static const char *const header_files[] = {"header_page", "header_event"};

void tracing_data_clear(struct tracing_data *data)
{
    buffer_clear(&data->section);
    vec_clear(&data->formats);
    *data = (struct tracing_data){0};
}

/* The rest of the text's next line, which must start with the label. */
static struct span labelled_line(struct cursor *in, const char *label)
{
    struct span start = cursor_span(in, strlen(label));
    const uint8_t *end = in->left ? memchr(in->next, '\n', in->left) : NULL;
    if (!end || memcmp(start.bytes, label, start.size) != 0)
        return (struct span){0};
    struct span rest = cursor_span(in, (size_t)(end - in->next));
    cursor_u8(in);
    return rest;
}

/* False if one of them is no format. */
static bool take_formats(struct tracing_data *data, const char *system, struct cursor *in)
{
    bool are_all_sound = true;
    for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
        struct format_file format = {.system = system, .text = cursor_span(in, cursor_u64(in))};
        struct cursor lines = cursor_over(format.text, false);
        format.name = labelled_line(&lines, "name: ");
        struct span id = labelled_line(&lines, "ID: ");
        OWNED_MEMORY char *digits = id.size ? strndup((const char *)id.bytes, id.size) : NULL;
        if (format.name.size && digits && text_to_number(digits, &format.id))
            vec_push(&data->formats, format);
        else
            are_all_sound = false;
    }
    return are_all_sound;
}

bool tracing_data_take(struct tracing_data *data, struct span section)
{
    tracing_data_clear(data);
    buffer_append(&data->section, section.bytes, section.size);
    struct cursor in = cursor_over((struct span){data->section.bytes, section.size}, false);
    struct span magic = cursor_span(&in, strlen(MAGIC));
    if (in.overrun || memcmp(magic.bytes, MAGIC, magic.size) != 0)
        return false;
    cursor_next_string(&in);
    data->is_big_endian = cursor_u8(&in);
    in.swap = data->is_big_endian != HOST_IS_BIG_ENDIAN;
    data->long_size = cursor_u8(&in) == 4 ? 4 : 8;
    cursor_u32(&in); /* the page size */
    for (size_t i = 0; i < COUNT_OF(header_files); i++) {
        cursor_next_string(&in);
        cursor_span(&in, cursor_u64(&in));
    }
    bool is_sound = take_formats(data, "ftrace", &in);
    for (uint32_t systems = cursor_u32(&in); systems && !in.overrun; systems--)
        is_sound &= take_formats(data, cursor_next_string(&in), &in);
    vec_sort_by_key(&data->formats);
    cursor_span(&in, cursor_u32(&in)); /* kallsyms */
    data->printk_formats = cursor_span(&in, cursor_u32(&in));
    return is_sound && !in.overrun;
}

const struct format_file *tracing_data_format(const struct tracing_data *data, uint64_t id)
{
    size_t count = vec_count_up_to(&data->formats, id);
    return count && data->formats.items[count - 1].id == id ? &data->formats.items[count - 1]
                                                            : NULL;
}

/* Leaves `text` empty if the file cannot be read. */
static void read_file(const char *folder, const char *name, struct buffer *text)
{
    OWNED_MEMORY char *path = string_format("%s/%s", folder, name);
    text->size = 0;
    if (!file_read_all(path, text))
        text->size = 0;
}

/* As a system of its own. Sets *has_strings if its fields may point to the kernel's strings. */
static bool append_format(struct buffer *out, const char *folder, const char *name,
                          bool *has_strings)
{
    OWNED_MEMORY char *system = string_copy(name);
    char *event = strchrnul(system, ':');
    *event++ = 0;
    OWNED_MEMORY char *path = string_format("%s/%s/format", system, event);
    SCOPED(buffer) text = {0};
    read_file(folder, path, &text);
    if (!text.size)
        return false;
    buffer_append(out, system, strlen(system) + 1);
    buffer_u32(out, 1);
    buffer_u64(out, text.size);
    buffer_append(out, text.bytes, text.size);
    *has_strings |= strcmp(system, "syscalls") != 0 && strstr(buffer_text(&text), "char * ");
    return true;
}

void tracing_data_read(struct tracing_data *data, const char *folder, const char *const *names,
                       size_t count)
{
    SCOPED(buffer) systems = {0};
    uint32_t system_count = 0;
    bool has_strings = false;
    for (size_t i = 0; i < count; i++)
        system_count += append_format(&systems, folder, names[i], &has_strings);
    if (!system_count)
        return;

    SCOPED(buffer) out = {0};
    SCOPED(buffer) text = {0};
    buffer_append(&out, MAGIC VERSION, sizeof MAGIC VERSION);
    buffer_u8(&out, HOST_IS_BIG_ENDIAN);
    buffer_u8(&out, sizeof(long));
    buffer_u32(&out, (uint32_t)getpagesize());
    for (size_t i = 0; i < COUNT_OF(header_files); i++) {
        read_file(folder, header_files[i], &text);
        buffer_append(&out, header_files[i], strlen(header_files[i]) + 1);
        buffer_u64(&out, text.size);
        buffer_append(&out, text.bytes, text.size);
    }
    buffer_u32(&out, 0); /* ftrace's own formats */
    buffer_u32(&out, system_count);
    buffer_append(&out, systems.bytes, systems.size);
    buffer_u32(&out, 0); /* kallsyms */
    text.size = 0;
    if (has_strings)
        read_file(folder, "../printk_formats", &text);
    buffer_u32(&out, (uint32_t)text.size);
    buffer_append(&out, text.bytes, text.size);
    buffer_u64(&out, 0); /* the names of tasks */
    tracing_data_take(data, (struct span){out.bytes, out.size});
}
