#include "present/sharing/sharing_output.h"

#include "analyze/object_label.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/readable.h"
#include "present/report/callers.h"
#include "present/separated.h"
#include "present/sharing/sharing_sheets.h"
#include "present/sharing/sharing_words.h"
#include "present/text_table.h"

#include <inttypes.h>

/* The rows of one table of text. */
struct view {
    const struct sharing *sharing;
    const struct overview *overview;
    const struct sharing_request *request;
    const struct contended_line *line; /* whose accesses they are */
    struct buffer name, cost;
    struct callers_text callers;
};

static void view_clear(struct view *view)
{
    buffer_clear(&view->name);
    buffer_clear(&view->cost);
    callers_text_clear(&view->callers);
}

static void append_object(struct buffer *text, const struct accessor *by)
{
    object_label_append(text, by->data_label ? by->data_label : "(unnamed)", by->holder,
                        by->alloc_caller);
}

/* As text, because the rows of one table may be of events with different units. */
static struct cell cost_cell(struct view *view, const struct accessor *by, uint64_t cost)
{
    enum cost_unit unit = view->overview->events.items[by->event_index].cost_unit;
    view->cost.size = 0;
    buffer_puts(&view->cost, phrase_cost(cost, unit).text);
    return cell_text(buffer_text(&view->cost));
}

/* Three cells: HitM, its remote part, and Peer. */
static struct cell *fill_snoops(const struct contended_line *line, struct snoops snoops,
                                struct cell *cells)
{
    *cells++ = cell_number_if(line->evidence == EVIDENCE_HITM, snoops.hitm);
    *cells++ = cell_number_if(line->snoops.remote_hitm, snoops.remote_hitm);
    *cells++ = cell_number_if(line->snoops.peer, snoops.peer);
    return cells;
}

static struct cell node_cell(const struct view *view, const struct contended_line *line,
                             uint32_t node)
{
    const struct accessor *main = line->main.by;
    bool is_far = main->data_node != NO_NUMA_NODE && main->data_node != main->cpu_node;
    return cell_number_if(
        node != NO_NUMA_NODE && (view->request->shows_nodes || line->spans_nodes || is_far), node);
}

static void fill_line(void *context, size_t row, struct cell *cells)
{
    struct view *view = context;
    const struct contended_line *line = &view->sharing->lines.items[row];
    const struct accessor *main = line->main.by;
    const struct overview *overview = view->overview;
    view->name.size = 0;
    append_object(&view->name, main);
    buffer_puts(&view->name, line->spans_objects ? " and more" : "");
    *cells++ = cell_number(row + 1);
    *cells++ = cell_ratio(line->amount.cost, overview->events.items[main->event_index].kept.cost);
    *cells++ = cost_cell(view, main, line->amount.cost);
    cells = fill_snoops(line, line->snoops, cells);
    *cells++ = cell_number_if(line->watched_writes, line->watched_writes);
    *cells++ = cell_number(line->loads);
    *cells++ = cell_number(line->stores);
    *cells++ = cell_number(line->thread_count);
    *cells++ = node_cell(view, line, main->data_node);
    *cells++ = cell_text(contended_line_finding(line));
    *cells++ = cell_text(buffer_text(&view->name));
    *cells++ = cell_text(main->type);
    *cells = cell_text(overview->recordings.count > 1
                           ? overview->recordings.items[main->recording_index].name
                           : NULL);
}

/* Without a variable, a path starts with a type, which may not tell which object is meant. */
static struct cell place_cell(struct view *view, const struct contended_access *access)
{
    const struct accessor *by = access->by;
    const char *path = access->what->data_path;
    SCOPED(buffer) object = {0};
    append_object(&object, by);
    view->name.size = 0;
    if (path)
        buffer_puts(&view->name, path);
    else
        cell_append_exact(
            &view->name, FORMAT_PLACE,
            (struct cell){buffer_text(&object), .number = access->what->key.data_offset});
    if (path && !by->variable && (view->line->spans_objects || !by->member))
        buffer_printf(&view->name, " (%s)", buffer_text(&object));
    else if (!path && by->member)
        buffer_printf(&view->name, " (%s)", by->member);
    return cell_text(buffer_text(&view->name));
}

static void fill_access(void *context, size_t row, struct cell *cells)
{
    struct view *view = context;
    const struct contended_line *line = view->line;
    const struct contended_access *access =
        &view->sharing->accesses.items[line->first_access + row];
    const struct accessor *by = access->by;
    *cells++ = cell_number(access->offset);
    *cells++ = place_cell(view, access);
    *cells++ = cell_number_if(line->spans_processes, by->pid);
    *cells++ = cell_number_if(by->tid != NO_TASK, by->tid);
    *cells++ = node_cell(view, line, by->cpu_node);
    *cells++ = cell_text(contended_access_op(access));
    *cells++ = cell_number(access->what->amount.samples);
    cells = fill_snoops(line, access->what->snoops, cells);
    *cells++ = cell_number_if(access->what->watched_writes, access->what->watched_writes);
    *cells++ = cost_cell(view, by, access->what->amount.cost);
    *cells++ = cell_text(by->symbol_label);
    *cells++ = cell_text(by->user_line ? by->user_line : by->srcline);
    *cells = cell_text(contended_access_note(access));
}

static void write_callers(void *context, size_t row, struct output *out)
{
    struct view *view = context;
    const struct contended_access *access =
        &view->sharing->accesses.items[view->line->first_access + row];
    callers_text_write(&view->callers, out, contended_access_row(view->sharing, access),
                       access->what->amount.cost,
                       view->overview->events.items[access->by->event_index].kept.cost);
}

static void write_table(struct output *out, const struct sheet *sheet, bool has_callers)
{
    static const char *const spares[] = {"Cost", "Type", "Loads", "Stores", NULL};
    const struct view *view = sheet->context;
    text_table_write(out, sheet,
                     &(struct text_table_options){
                         .columns = view->request->shows_whole_names ? 0 : output_width(out),
                         .after_row = has_callers ? write_callers : NULL,
                         .spares = spares,
                         .kept_heading = "Verdict",
                         .kept_width = SIZE_MAX});
}

static void write_line(struct output *out, struct view *view, size_t index)
{
    static const struct column columns[] = {
        {NULL, "Offset", FORMAT_OFFSET, false},  {NULL, "Data", FORMAT_TEXT, false},
        {NULL, "Pid", FORMAT_NUMBER, true},      {NULL, "Tid", FORMAT_NUMBER, false},
        {NULL, "Node", FORMAT_NUMBER, true},     {NULL, "Op", FORMAT_TEXT, true},
        {NULL, "Samples", FORMAT_NUMBER, false}, {NULL, "HitM", FORMAT_NUMBER, true},
        {NULL, "Remote", FORMAT_NUMBER, true},   {NULL, "Peer", FORMAT_NUMBER, true},
        {NULL, "Watched", FORMAT_NUMBER, true},  {NULL, "Cost", FORMAT_FIGURE, false},
        {NULL, "Symbol", FORMAT_TEXT, false},    {NULL, "Source Line", FORMAT_TEXT, true},
        {NULL, "Note", FORMAT_TEXT, true}};
    const struct contended_line *line = view->line = &view->sharing->lines.items[index];
    const struct accessor *main = line->main.by;
    OWNED_MEMORY char *owner = main->is_kernel_memory
                                   ? string_copy("the kernel")
                                   : string_format("process %" PRIu32, main->pid);
    output_end_line(out);
    output_line(out, STYLE_BOLD, "# Line %zu, at 0x%" PRIx64 " in %s: %s", index + 1, line->address,
                owner, contended_line_finding(line));
    write_table(out,
                &(struct sheet){columns, COUNT_OF(columns), line->access_count, fill_access, view},
                view->sharing->traffic.callers);
    contended_line_write_advice(out, line, view->sharing->traffic.line_bytes);
}

static void write_lines(struct output *out, struct view *view, size_t count)
{
    static const struct column columns[] = {
        {NULL, "Line", FORMAT_NUMBER, false},     {NULL, "Overhead", FORMAT_SHARE, false},
        {NULL, "Cost", FORMAT_FIGURE, false},     {NULL, "HitM", FORMAT_NUMBER, true},
        {NULL, "Remote", FORMAT_NUMBER, true},    {NULL, "Peer", FORMAT_NUMBER, true},
        {NULL, "Watched", FORMAT_NUMBER, true},   {NULL, "Loads", FORMAT_NUMBER, false},
        {NULL, "Stores", FORMAT_NUMBER, false},   {NULL, "Threads", FORMAT_NUMBER, false},
        {NULL, "Data Node", FORMAT_NUMBER, true}, {NULL, "Verdict", FORMAT_TEXT, false},
        {NULL, "Data", FORMAT_TEXT, false},       {NULL, "Type", FORMAT_TEXT, true},
        {NULL, "Recording", FORMAT_TEXT, true}};
    write_table(out, &(struct sheet){columns, COUNT_OF(columns), count, fill_line, view}, false);
    size_t left_out = view->sharing->lines.count - count;
    if (left_out)
        output_line(out, STYLE_FAINT, "# %s more line%s; --top shows more.",
                    phrase_count(left_out).text, left_out == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        write_line(out, view, i);
}

static void write_text(struct output *out, const struct sharing *sharing,
                       const struct overview *overview, const struct sharing_request *request,
                       size_t count)
{
    heading_write_notes(out, overview);
    VEC_FOR(event, &overview->events) {
        if (event->all.samples || event->lost)
            heading_write_event(out, overview, event);
    }
    sharing_write_remarks(out, sharing, overview, count);
    SCOPED(view)
    view = {sharing, overview, request,
            .callers.walk = {sharing->traffic.callers, .options = request->callers}};
    if (count)
        write_lines(out, &view, count);
}

void sharing_write(struct output *out, const struct sharing *sharing,
                   const struct overview *overview, const struct sharing_request *request)
{
    size_t count = request->top ? MIN(request->top, sharing->lines.count) : sharing->lines.count;
    if (request->form == FORM_TEXT) {
        write_text(out, sharing, overview, request, count);
        return;
    }
    SCOPED(sharing_sheets) sheets = sharing_sheets_make(sharing, overview, count);
    struct sheet lines = sharing_sheets_lines(&sheets), accesses = sharing_sheets_accesses(&sheets);
    const struct sheet *main = request->lists_accesses ? &accesses : &lines;
    if (request->form == FORM_SEPARATED) {
        separated_write_sheet(out, main, request->separator);
    } else if (request->form == FORM_JSON_LINES) {
        json_write_lines(out, main);
    } else {
        json_begin_document(out);
        heading_add_json(out, overview);
        json_add_table(out, "lines", &lines);
        json_add_table(out, "accesses", &accesses);
        json_end_document(out);
    }
}
