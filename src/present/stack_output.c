#include "present/stack_output.h"

#include "base/table.h"
#include "base/text.h"
#include "present/json.h"
#include "present/readable.h"
#include "sample/call_stack.h"

#define CALLED_BY " <- "

static const char *prefix_of(const struct named_frame *frame)
{
    return frame->marks & FRAME_IS_KERNEL ? "[k] " : "";
}

static const char *suffix_of(const struct named_frame *frame)
{
    if (frame->marks & FRAME_IS_INLINED)
        return " (inlined)";
    return frame->marks & FRAME_IS_TAIL_CALL ? " (tail call)" : "";
}

static bool is_flawed(struct named_stack stack)
{
    return stack.status == STACK_TRUNCATED || stack.status == STACK_UNRELIABLE;
}

void frame_append_text(struct buffer *out, const struct named_frame *frame, size_t widest_name)
{
    SCOPED(buffer) name = {0};
    text_append_printable(&name, frame->label);
    if (name.size > widest_name && text_width(buffer_text(&name)) > widest_name)
        readable_shorten(&name, widest_name);
    buffer_puts(out, prefix_of(frame));
    buffer_append(out, name.bytes, name.size);
    buffer_puts(out, suffix_of(frame));
    if (frame->srcline) {
        buffer_puts(out, "  ");
        text_append_printable(out, frame->srcline);
    }
    /* Without a symbol, the label names the object already. */
    if (frame->symbol && frame->dso) {
        buffer_puts(out, "  (");
        text_append_printable(out, frame->dso);
        buffer_u8(out, ')');
    }
}

void stack_write_text(struct output *out, struct named_stack stack, size_t indent)
{
    for (size_t i = 0; i < stack.count; i++) {
        if (stack.frames[i].marks & FRAME_FOLLOWS_GAP)
            output_line(out, STYLE_FAINT, "%*s" GAP_TEXT, (int)indent, "");
        buffer_repeat(&out->text, ' ', indent);
        frame_append_text(&out->text, &stack.frames[i], SIZE_MAX);
        output_end_line(out);
    }
    if (is_flawed(stack))
        output_line(out, STYLE_FAINT, "%*s(%s)", (int)indent, "", stack_status_name(stack.status));
}

void stack_append_line(struct buffer *out, struct named_stack stack)
{
    for (size_t i = 0; i < stack.count; i++) {
        const struct named_frame *frame = &stack.frames[i];
        buffer_puts(out, i ? CALLED_BY : "");
        buffer_puts(out, frame->marks & FRAME_FOLLOWS_GAP ? GAP_TEXT CALLED_BY : "");
        buffer_puts(out, prefix_of(frame));
        buffer_puts(out, frame->label);
        buffer_puts(out, suffix_of(frame));
    }
    if (is_flawed(stack))
        buffer_printf(out, "%s(%s)", stack.count ? CALLED_BY : "", stack_status_name(stack.status));
}

static const struct column columns[] = {
    {"symbol", .format = FORMAT_TEXT},    {"code_object", .format = FORMAT_TEXT},
    {"srcline", .format = FORMAT_TEXT},   {"inlined", .format = FORMAT_FLAG},
    {"tail_call", .format = FORMAT_FLAG}, {"follows_gap", .format = FORMAT_FLAG},
};

struct frame_text {
    struct named_frame key;
    size_t start, size; /* in `frames` */
};

struct stack_json {
    struct json_writer *writer;
    struct table known;
    struct buffer frames;
};

struct stack_json *stack_json_new(void)
{
    struct stack_json *json = NEW(struct stack_json);
    json->writer = json_writer_new(columns, COUNT_OF(columns));
    json->known = TABLE_OF(struct frame_text);
    return json;
}

void stack_json_free(struct stack_json *json)
{
    if (!json)
        return;
    json_writer_free(json->writer);
    table_clear(&json->known);
    buffer_clear(&json->frames);
    free(json);
}

static void append_frame(struct stack_json *json, const struct named_frame *frame,
                         struct buffer *out)
{
    bool is_new = false;
    struct frame_text *text = table_insert(&json->known, frame, &is_new);
    if (is_new) {
        const struct cell cells[] = {cell_text(frame->symbol),
                                     cell_text(frame->dso),
                                     cell_text(frame->srcline),
                                     cell_number(!!(frame->marks & FRAME_IS_INLINED)),
                                     cell_number(!!(frame->marks & FRAME_IS_TAIL_CALL)),
                                     cell_number(!!(frame->marks & FRAME_FOLLOWS_GAP))};
        text->start = json->frames.size;
        json_writer_append(json->writer, cells, &json->frames);
        text->size = json->frames.size - text->start;
    }
    buffer_append(out, json->frames.bytes + text->start, text->size);
}

void stack_json_append(struct stack_json *json, struct named_stack stack, struct buffer *out)
{
    buffer_u8(out, '[');
    for (size_t i = 0; i < stack.count; i++) {
        if (i)
            buffer_u8(out, ',');
        append_frame(json, &stack.frames[i], out);
    }
    buffer_u8(out, ']');
}
