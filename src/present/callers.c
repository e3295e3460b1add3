#include "present/callers.h"

#include "base/table.h"
#include "present/json.h"
#include "present/readable.h"
#include "sample/call_stack.h"

/* A branch is shown if it has this much of its row, or of the whole event. */
#define LEAST_ROW_SHARE 0.05
#define LEAST_EVENT_SHARE 0.005
#define WIDEST_NAME 64
#define MARGIN 12
#define SHARE_COLUMNS 6
#define BRANCH_COLUMNS 2

/** The latest line of a row's tree that shows a frame. */
struct shown_frame {
    struct named_frame key;
    uint64_t callers_id;
};

struct tree_writer {
    struct output *out;
    struct caller_tree *tree;
    uint64_t event_cost;
    double least_cost;
    struct table *shown;
};

/* A share stands only where it changes: on the first line of a branch. */
static void start_line(const struct tree_writer *writer, size_t depth, const uint64_t *cost)
{
    buffer_printf(&writer->out->text, "%*s%*s  ", (int)(MARGIN + BRANCH_COLUMNS * depth), "",
                  SHARE_COLUMNS, cost ? phrase_share(*cost, writer->event_cost).text : "");
}

static void write_note(const struct tree_writer *writer, size_t depth, const uint64_t *cost,
                       const char *note)
{
    start_line(writer, depth, cost);
    output_line(writer->out, STYLE_FAINT, "%s", note);
}

static void write_frame(const struct tree_writer *writer, const struct branch *branch, size_t depth,
                        bool starts_branch)
{
    const uint64_t *cost = starts_branch ? &branch->cost : NULL;
    const struct named_frame *frame = &branch->frame;
    if (!frame->label) {
        OWNED_MEMORY char *note = string_format("(%s)", stack_status_name(branch->ending));
        if (starts_branch || branch->ending != STACK_COMPLETE)
            write_note(writer, depth, cost, note);
        return;
    }
    if (frame->marks & FRAME_FOLLOWS_GAP) {
        write_note(writer, depth, cost, GAP_TEXT);
        cost = NULL;
    }
    start_line(writer, depth, cost);
    frame_append_text(&writer->out->text, frame, WIDEST_NAME);
    output_end_line(writer->out);
}

static bool repeats_callers(const struct tree_writer *writer, const struct branch *branch)
{
    struct shown_frame *shown = table_insert(writer->shown, &branch->frame, NULL);
    bool repeats = branch->callers_id && branch->callers_id == shown->callers_id;
    shown->callers_id = branch->callers_id;
    return repeats;
}

/* Writes a branch as far as its stacks agree. Returns the branches into which they then part. */
static struct branches write_branch(const struct tree_writer *writer, struct branch branch,
                                    size_t depth)
{
    for (bool is_first = true;; is_first = false) {
        write_frame(writer, &branch, depth, is_first);
        if (repeats_callers(writer, &branch)) {
            write_note(writer, depth, NULL, "(its callers as above)");
            return (struct branches){0};
        }
        struct branches callers = caller_tree_callers_of(writer->tree, &branch);
        if (callers.all.count != 1)
            return callers;
        branch = callers.all.items[0];
        branches_clear(&callers);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each fork, and stacks have a limit */
static void write_branches(const struct tree_writer *writer, const struct branches *branches,
                           size_t depth)
{
    uint64_t rest = 0;
    VEC_FOR(branch, &branches->all) {
        if ((double)branch->cost < writer->least_cost) {
            rest += branch->cost;
            continue;
        }
        SCOPED(branches) callers = write_branch(writer, *branch, depth);
        write_branches(writer, &callers, depth + 1);
    }
    if (rest)
        write_note(writer, depth, &rest, "(smaller callers)");
}

void callers_write_text(struct output *out, struct caller_tree *tree, uint32_t row,
                        uint64_t row_cost, uint64_t event_cost)
{
    SCOPED(table) shown = TABLE_OF(struct shown_frame);
    struct tree_writer writer = {
        out, tree, event_cost,
        MIN(LEAST_ROW_SHARE * (double)row_cost, LEAST_EVENT_SHARE * (double)event_cost), &shown};
    SCOPED(branches) innermost = caller_tree_innermost(tree, row);
    write_branches(&writer, &innermost, 0);
    if (innermost.all.count)
        output_end_line(out);
}

void callers_json_clear(struct callers_json *json)
{
    stack_json_free(TAKE(json->stacks));
    buffer_clear(&json->text);
}

const char *callers_json_text(struct callers_json *json, struct caller_tree *tree, uint32_t row,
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
    json->text.size = 0;
    buffer_u8(&json->text, '[');
    struct stack_totals totals = caller_tree_totals(tree, row);
    for (size_t i = 0; i < totals.count; i++) {
        struct named_stack stack = caller_tree_stack(tree, &totals.all[i]);
        struct amount amount = totals.all[i].amount;
        const struct cell cells[] = {cell_number(amount.samples), cell_number(amount.cost),
                                     cell_ratio(amount.cost, event_cost),
                                     cell_text(stack_status_name(stack.status)),
                                     cell_text(stack_json_text(json->stacks, stack))};
        if (i)
            buffer_u8(&json->text, ',');
        json_writer_append(writer, cells, &json->text);
    }
    buffer_u8(&json->text, ']');
    return buffer_text(&json->text);
}
