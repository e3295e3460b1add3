#include "present/sharing/sharing_sheets.h"

struct sharing_sheets sharing_sheets_make(const struct sharing *sharing,
                                          const struct overview *overview, size_t line_count)
{
    struct sharing_sheets sheets = {sharing, overview, .line_count = line_count};
    for (size_t i = 0; i < line_count; i++) {
        const struct contended_line *line = &sharing->lines.items[i];
        for (size_t k = 0; k < line->access_count; k++)
            vec_push(&sheets.access_rows, (struct access_row){i, line->first_access + k});
    }
    return sheets;
}

void sharing_sheets_clear(struct sharing_sheets *sheets)
{
    vec_clear(&sheets->access_rows);
    callers_json_clear(&sheets->callers);
}

/* Three cells: local and remote HitM, and Peer. */
static struct cell *fill_snoops(bool are_known, struct snoops snoops, struct cell *cells)
{
    *cells++ = cell_number_if(are_known, snoops.hitm - snoops.remote_hitm);
    *cells++ = cell_number_if(are_known, snoops.remote_hitm);
    *cells++ = cell_number_if(are_known, snoops.peer);
    return cells;
}

static void fill_line(void *context, size_t row, struct cell *cells)
{
    static const char *const evidences[] = {[EVIDENCE_HITM] = "hitm",
                                            [EVIDENCE_PEER] = "peer",
                                            [EVIDENCE_WATCHPOINT] = "watchpoint",
                                            [EVIDENCE_TIMING] = "timing"};
    const struct sharing_sheets *sheets = context;
    const struct contended_line *line = &sheets->sharing->lines.items[row];
    const struct accessor *main = line->main.by;
    const struct event_overview *event = &sheets->overview->events.items[main->event_index];
    *cells++ = cell_number(row + 1);
    *cells++ = cell_number_if(!main->is_kernel_memory && main->pid != NO_TASK, main->pid);
    *cells++ = cell_number(line->address);
    *cells++ = cell_text(line->verdict == FALSE_SHARING ? "false_sharing" : "true_sharing");
    *cells++ = cell_text(evidences[line->evidence]);
    *cells++ = cell_text(main->data);
    *cells++ = cell_text(main->variable);
    *cells++ = cell_text(main->type);
    *cells++ = cell_number(line->amount.cost);
    *cells++ = cell_ratio(line->amount.cost, event->kept.cost);
    *cells++ = cell_number_if(contended_line_has_snoops(line), line->snoops.hitm);
    *cells++ = cell_number(line->amount.samples);
    *cells++ = cell_number(line->loads);
    *cells++ = cell_number(line->stores);
    *cells++ = cell_number(line->thread_count);
    *cells++ = cell_text(event->name);
    *cells++ = cell_text(sheets->overview->recordings.items[main->recording_index].name);
    *cells++ = cell_number_if(line->watched_writes, line->watched_writes);
    *cells++ = cell_text(main->holder);
    *cells++ = cell_text(main->alloc_caller);
    cells = fill_snoops(contended_line_has_snoops(line), line->snoops, cells);
    *cells = cell_number_if(main->data_node != NO_NUMA_NODE, main->data_node);
}

struct sheet sharing_sheets_lines(struct sharing_sheets *sheets)
{
    static const struct column columns[] = {
        {"id", .format = FORMAT_NUMBER},         {"pid", .format = FORMAT_NUMBER},
        {"cacheline", .format = FORMAT_ADDRESS}, {"verdict", .format = FORMAT_TEXT},
        {"evidence", .format = FORMAT_TEXT},     {"data", .format = FORMAT_TEXT},
        {"variable", .format = FORMAT_TEXT},     {"type", .format = FORMAT_TEXT},
        {"cost", .format = FORMAT_NUMBER},       {"share", .format = FORMAT_SHARE},
        {"hitm", .format = FORMAT_NUMBER},       {"samples", .format = FORMAT_NUMBER},
        {"loads", .format = FORMAT_NUMBER},      {"stores", .format = FORMAT_NUMBER},
        {"threads", .format = FORMAT_NUMBER},    {"event", .format = FORMAT_TEXT},
        {"recording", .format = FORMAT_TEXT},    {"watched_writes", .format = FORMAT_NUMBER},
        {"holder", .format = FORMAT_TEXT},       {"alloc_caller", .format = FORMAT_TEXT},
        {"local_hitm", .format = FORMAT_NUMBER}, {"remote_hitm", .format = FORMAT_NUMBER},
        {"peer", .format = FORMAT_NUMBER},       {"data_node", .format = FORMAT_NUMBER}};
    return (struct sheet){columns, COUNT_OF(columns), sheets->line_count, fill_line, sheets};
}

static void fill_access(void *context, size_t row, struct cell *cells)
{
    static const char *const roles[] = {
        [ROLE_OWN_BYTES] = "own", [ROLE_SHARED_BYTES] = "shared", [ROLE_VICTIM] = "victim"};
    struct sharing_sheets *sheets = context;
    struct access_row at = sheets->access_rows.items[row];
    const struct contended_access *access = &sheets->sharing->accesses.items[at.access];
    const struct accessor *by = access->by;
    const struct event_overview *event = &sheets->overview->events.items[by->event_index];
    struct row_stacks *callers = sheets->sharing->traffic.callers;
    bool has_snoops = contended_line_has_snoops(&sheets->sharing->lines.items[at.line]);
    *cells++ = cell_number(at.line + 1);
    *cells++ = cell_number(access->offset);
    *cells++ = cell_number_if(by->width, by->width);
    *cells++ = cell_text(by->data);
    *cells++ = cell_text(by->variable);
    *cells++ = cell_number_if(access->what->key.data_offset != NO_PLACE_OFFSET,
                              access->what->key.data_offset);
    *cells++ = cell_text(by->type);
    *cells++ = cell_text(by->member);
    *cells++ = cell_text(access->what->data_path);
    *cells++ = cell_number_if(by->pid != NO_TASK, by->pid);
    *cells++ = cell_number_if(by->tid != NO_TASK, by->tid);
    *cells++ = cell_text(by->comm);
    *cells++ = cell_text(access_op_name(by->op));
    *cells++ = cell_text(roles[access->role]);
    *cells++ = cell_number(by->is_written_back);
    *cells++ = cell_number(by->is_inferred);
    *cells++ = cell_text(by->symbol);
    *cells++ = cell_text(by->srcline);
    *cells++ = cell_text(by->user_line);
    *cells++ = cell_text(event->name);
    *cells++ = cell_number(access->what->amount.samples);
    *cells++ = cell_number(access->what->amount.cost);
    *cells++ = cell_number_if(has_snoops, access->what->snoops.hitm);
    *cells++ = cell_number_if(access->what->watched_writes, access->what->watched_writes);
    *cells++ = cell_text(by->holder);
    *cells++ = cell_text(by->alloc_caller);
    cells = fill_snoops(has_snoops, access->what->snoops, cells);
    *cells++ = cell_number_if(by->cpu_node != NO_NUMA_NODE, by->cpu_node);
    if (callers)
        *cells = cell_text(callers_json_text(&sheets->callers, callers,
                                             contended_access_row(sheets->sharing, access),
                                             event->kept.cost));
}

struct sheet sharing_sheets_accesses(struct sharing_sheets *sheets)
{
    static const struct column columns[] = {
        {"line", .format = FORMAT_NUMBER},       {"line_offset", .format = FORMAT_NUMBER},
        {"width", .format = FORMAT_NUMBER},      {"data", .format = FORMAT_TEXT},
        {"variable", .format = FORMAT_TEXT},     {"data_offset", .format = FORMAT_NUMBER},
        {"type", .format = FORMAT_TEXT},         {"member", .format = FORMAT_TEXT},
        {"data_path", .format = FORMAT_TEXT},    {"pid", .format = FORMAT_NUMBER},
        {"tid", .format = FORMAT_NUMBER},        {"comm", .format = FORMAT_TEXT},
        {"op", .format = FORMAT_TEXT},           {"role", .format = FORMAT_TEXT},
        {"written_back", .format = FORMAT_FLAG}, {"inferred", .format = FORMAT_FLAG},
        {"symbol", .format = FORMAT_TEXT},       {"srcline", .format = FORMAT_TEXT},
        {"user_line", .format = FORMAT_TEXT},    {"event", .format = FORMAT_TEXT},
        {"samples", .format = FORMAT_NUMBER},    {"cost", .format = FORMAT_NUMBER},
        {"hitm", .format = FORMAT_NUMBER},       {"watched_writes", .format = FORMAT_NUMBER},
        {"holder", .format = FORMAT_TEXT},       {"alloc_caller", .format = FORMAT_TEXT},
        {"local_hitm", .format = FORMAT_NUMBER}, {"remote_hitm", .format = FORMAT_NUMBER},
        {"peer", .format = FORMAT_NUMBER},       {"cpu_node", .format = FORMAT_NUMBER},
        {"stacks", .format = FORMAT_JSON}};
    size_t count = COUNT_OF(columns) - !sheets->sharing->traffic.callers;
    return (struct sheet){columns, count, sheets->access_rows.count, fill_access, sheets};
}
