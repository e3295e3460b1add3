#include "present/export/page_parts.h"
#include "present/export/page_table.h"
#include "present/sharing/sharing_sheets.h"
#include "present/sharing/sharing_words.h"

/** The rows of `sharing --json`, followed by what its text says in other words. */
struct worded_rows {
    const struct sharing_sheets *sheets;
    struct sheet plain;
    struct buffer text;
};

static void worded_rows_clear(struct worded_rows *rows)
{
    buffer_clear(&rows->text);
}

static void fill_line(void *context, size_t row, struct cell *cells)
{
    struct worded_rows *rows = context;
    const struct sharing *sharing = rows->sheets->sharing;
    const struct contended_line *line = &sharing->lines.items[row];
    SCOPED(output) advice = PAGE_LINES;
    contended_line_write_advice(&advice, line, sharing->traffic.line_bytes);
    rows->plain.fill(rows->plain.context, row, cells);
    cells += rows->plain.column_count;
    *cells++ = cell_text(contended_line_finding(line));
    *cells++ = cell_text(line->main.by->data_label);
    *cells++ = cell_number(line->spans_objects);
    *cells = cell_text(page_lines_text(&rows->text, &advice.text));
}

static void fill_access(void *context, size_t row, struct cell *cells)
{
    struct worded_rows *rows = context;
    const struct contended_access *access =
        &rows->sheets->sharing->accesses.items[rows->sheets->access_rows.items[row].access];
    rows->plain.fill(rows->plain.context, row, cells);
    cells += rows->plain.column_count;
    *cells++ = cell_text(contended_access_op(access));
    *cells++ = cell_text(contended_access_note(access));
    *cells++ = cell_text(access->by->data_label);
    *cells = cell_text(access->by->symbol_label);
}

/* `more` has the added columns, and a function that fills all. */
static size_t append_worded(struct buffer *json, const char *name, struct sheet more,
                            size_t most_bytes)
{
    const struct sheet *plain = &((struct worded_rows *)more.context)->plain;
    OWNED_VEC VEC(struct column) columns = {0};
    for (size_t i = 0; i < plain->column_count + more.column_count; i++)
        vec_push(&columns, i < plain->column_count ? plain->columns[i]
                                                   : more.columns[i - plain->column_count]);
    return page_table_append(
        json, name,
        &(struct sheet){columns.items, columns.count, plain->row_count, more.fill, more.context},
        most_bytes);
}

void page_append_sharing(struct buffer *json, const struct page *page)
{
    static const struct column lines[] = {{"finding", .format = FORMAT_TEXT},
                                          {"data_label", .format = FORMAT_TEXT},
                                          {"spans_objects", .format = FORMAT_FLAG},
                                          {"advice", .format = FORMAT_JSON}};
    static const struct column accesses[] = {{"op_label", .format = FORMAT_TEXT},
                                             {"note", .format = FORMAT_TEXT},
                                             {"data_label", .format = FORMAT_TEXT},
                                             {"symbol_label", .format = FORMAT_TEXT}};
    const struct sharing *sharing = page->sharing;
    SCOPED(sharing_sheets)
    sheets = sharing_sheets_make(sharing, page->overview, sharing->lines.count);
    SCOPED(worded_rows) rows = {&sheets, .plain = sharing_sheets_lines(&sheets)};
    size_t listed = append_worded(
        json, "lines", (struct sheet){lines, COUNT_OF(lines), 0, fill_line, &rows}, LINE_BYTES);
    rows.plain = sharing_sheets_accesses(&sheets);
    append_worded(json, "accesses",
                  (struct sheet){accesses, COUNT_OF(accesses), 0, fill_access, &rows},
                  LINE_ACCESS_BYTES);
    SCOPED(output) remarks = PAGE_LINES;
    sharing_write_remarks(&remarks, sharing, page->overview, listed);
    buffer_printf(json, ",\"line_notes\":%s", page_lines_text(&rows.text, &remarks.text));
}
