#include "present/report/callers.h"

#include "base/text.h"
#include "present/json.h"
#include "present/readable.h"
#include "sample/call_stack.h"

/* A node is shown if it has this much of its row, or of the whole event. */
#define LEAST_ROW_SHARE 0.05
#define LEAST_EVENT_SHARE 0.005
#define WIDEST_NAME 64
#define NARROWEST_NAME 16
#define MARGIN 12
#define SHARE_COLUMNS 6
#define BRANCH_COLUMNS 2
#define GAP 2

struct shown_frame {
    size_t start;  /* of its text */
    uint32_t size; /* 0 until it has been shown */
    bool follows_gap;
    /* Of the latest line that shows it. */
    uint32_t row;
    uint64_t callers_id;
};

struct tree_writer {
    struct callers_text *text;
    struct output *out;
    uint32_t row;
    uint64_t event_cost;
    double least_cost;
};

void callers_text_clear(struct callers_text *text)
{
    caller_walk_clear(&text->walk);
    free(TAKE(text->frames));
    buffer_clear(&text->frame_texts);
}

static size_t indent_of(const struct tree_writer *writer, size_t depth)
{
    return writer->text->indent + MARGIN + BRANCH_COLUMNS * depth + SHARE_COLUMNS + GAP;
}

/* A share stands only where it changes: on the first line of a node. */
static void start_line(const struct tree_writer *writer, size_t depth, const uint64_t *cost)
{
    struct buffer *line = &writer->out->text;
    buffer_pad(line, indent_of(writer, depth));
    if (cost) {
        struct phrase share = phrase_share(*cost, writer->event_cost);
        size_t size = strlen(share.text);
        memcpy(line->bytes + line->size - GAP - size, share.text, size);
    }
}

static void write_note(const struct tree_writer *writer, size_t depth, const uint64_t *cost,
                       const char *note)
{
    start_line(writer, depth, cost);
    output_styled_line(writer->out, STYLE_FAINT, note);
}

static bool lists_calls(const struct tree_writer *writer)
{
    return writer->text->walk.options.starts_outermost;
}

static void write_ending(const struct tree_writer *writer, enum stack_status ending, size_t depth,
                         const uint64_t *cost)
{
    static const char *const notes[] = {[STACK_COMPLETE] = "(complete)",
                                        [STACK_TRUNCATED] = "(truncated)",
                                        [STACK_UNRELIABLE] = "(unreliable)"};
    if (cost || ending != STACK_COMPLETE)
        write_note(writer, depth, cost,
                   ending == STACK_COMPLETE && lists_calls(writer) ? "(itself)" : notes[ending]);
}

static struct shown_frame *shown_frame(struct callers_text *text, uint32_t number)
{
    struct shown_frame *shown = &text->frames[number];
    if (!shown->size) {
        const struct named_frame *frame = row_stacks_frame(text->walk.stacks, number);
        shown->start = text->frame_texts.size;
        frame_append_text(&text->frame_texts, frame, WIDEST_NAME);
        shown->size = (uint32_t)(text->frame_texts.size - shown->start);
        shown->follows_gap = frame->marks & FRAME_FOLLOWS_GAP;
    }
    return shown;
}

/* The binary gives way first. */
static void append_narrow_frame(struct buffer *line, struct named_frame frame, size_t columns)
{
    frame.dso = NULL;
    struct named_frame nameless = frame;
    nameless.label = "";
    SCOPED(buffer) beside_name = {0};
    frame_append_text(&beside_name, &nameless, WIDEST_NAME);
    size_t rest = text_width(buffer_text(&beside_name));
    frame_append_text(line, &frame, MIN(MAX(columns, rest + NARROWEST_NAME) - rest, WIDEST_NAME));
}

static void write_frame(const struct tree_writer *writer, uint32_t number, size_t depth,
                        const uint64_t *cost)
{
    const struct shown_frame *frame = shown_frame(writer->text, number);
    if (frame->follows_gap && !lists_calls(writer)) {
        write_note(writer, depth, cost, GAP_TEXT);
        cost = NULL;
    }
    struct output *out = writer->out;
    size_t indent = indent_of(writer, depth);
    start_line(writer, depth, cost);
    if (out->columns && indent + frame->size > out->columns)
        append_narrow_frame(&out->text, *row_stacks_frame(writer->text->walk.stacks, number),
                            out->columns - MIN(indent, out->columns));
    else
        buffer_append(&out->text, writer->text->frame_texts.bytes + frame->start, frame->size);
    output_end_line(out);
    if (frame->follows_gap && lists_calls(writer))
        write_note(writer, depth, NULL, GAP_TEXT);
}

static bool repeats_callers(const struct tree_writer *writer, struct shown_frame *shown,
                            const struct caller_node *node)
{
    bool repeats =
        node->callers_id && node->callers_id == shown->callers_id && shown->row == writer->row;
    shown->row = writer->row;
    shown->callers_id = node->callers_id;
    return repeats;
}

/* Writes a node as far as its stacks agree. Returns the nodes into which they then part. */
static struct caller_nodes write_caller_node(const struct tree_writer *writer,
                                             struct caller_node node, size_t depth)
{
    struct caller_nodes callers = {0};
    const uint64_t *cost = &node.cost;
    if (node.beginning == STACK_TRUNCATED || node.beginning == STACK_UNRELIABLE)
        write_ending(writer, node.beginning, depth, TAKE(cost));
    for (;; cost = NULL) {
        if (node.frame == NO_FRAME) {
            write_ending(writer, node.ending, depth, cost);
            return callers;
        }
        write_frame(writer, node.frame, depth, cost);
        if (repeats_callers(writer, &writer->text->frames[node.frame], &node)) {
            write_note(writer, depth, NULL,
                       lists_calls(writer) ? "(its calls as above)" : "(its callers as above)");
            return callers;
        }
        if (!caller_walk_step(&writer->text->walk, &node, &callers))
            return callers;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each fork, and stacks have a limit */
static void write_caller_nodes(const struct tree_writer *writer, const struct caller_nodes *nodes,
                               size_t depth)
{
    uint64_t rest = 0;
    VEC_FOR(node, &nodes->all) {
        if ((double)node->cost < writer->least_cost) {
            rest += node->cost;
            continue;
        }
        SCOPED(caller_nodes) callers = write_caller_node(writer, *node, depth);
        write_caller_nodes(writer, &callers, depth + 1);
    }
    if (rest)
        write_note(writer, depth, &rest,
                   lists_calls(writer) ? "(smaller calls)" : "(smaller callers)");
}

void callers_text_write(struct callers_text *text, struct output *out, uint32_t row,
                        uint64_t row_cost, uint64_t event_cost)
{
    if (!text->frames)
        text->frames = allocate(row_stacks_frame_count(text->walk.stacks), sizeof *text->frames);
    struct tree_writer writer = {
        text, out, row, event_cost,
        MIN(LEAST_ROW_SHARE * (double)row_cost, LEAST_EVENT_SHARE * (double)event_cost)};
    if (text->walk.options.has_threshold)
        writer.least_cost = text->walk.options.threshold / 100 * (double)event_cost;
    SCOPED(caller_nodes) first = caller_walk_start(&text->walk, row);
    write_caller_nodes(&writer, &first, 0);
    if (first.all.count)
        output_end_line(out);
}

void callers_json_clear(struct callers_json *json)
{
    stack_json_free(TAKE(json->stacks));
    buffer_clear(&json->text);
}

const char *callers_json_text(struct callers_json *json, struct row_stacks *stacks, uint32_t row,
                              uint64_t event_cost)
{
    static const struct column columns[] = {
        {"samples", .format = FORMAT_NUMBER}, {"cost", .format = FORMAT_NUMBER},
        {"share", .format = FORMAT_SHARE},    {"stack_status", .format = FORMAT_TEXT},
        {"stack", .format = FORMAT_JSON},
    };
    OWNED(json_writer) *writer = json_writer_new(columns, COUNT_OF(columns));
    if (!json->stacks)
        json->stacks = stack_json_new();
    SCOPED(buffer) frames = {0};
    json->text.size = 0;
    buffer_u8(&json->text, '[');
    struct stack_totals totals = row_stacks_totals(stacks, row);
    for (size_t i = 0; i < totals.count; i++) {
        struct named_stack stack = row_stacks_stack(stacks, &totals.all[i]);
        frames.size = 0;
        stack_json_append(json->stacks, stack, &frames);
        struct amount amount = totals.all[i].amount;
        const struct cell cells[] = {cell_number(amount.samples), cell_number(amount.cost),
                                     cell_ratio(amount.cost, event_cost),
                                     cell_text(stack_status_name(stack.status)),
                                     cell_text(buffer_text(&frames))};
        if (i)
            buffer_u8(&json->text, ',');
        json_writer_append(writer, cells, &json->text);
    }
    buffer_u8(&json->text, ']');
    return buffer_text(&json->text);
}
