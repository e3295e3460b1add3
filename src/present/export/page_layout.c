#include "present/export/page_layout.h"

#include "analyze/layout/layout_rows.h"
#include "present/export/page_table.h"

struct type_rows {
    struct layouts_of_object layouts;
    size_t bytes_each;
    struct buffer members;
};

static void type_rows_clear(struct type_rows *rows)
{
    buffer_clear(&rows->members);
}

struct member_rows {
    const struct layout_row *first;
    VEC(const struct layout_row *) ranking;
};

/* An outer member is at least as hot as its parts, so the ones that are kept have their parents. */
static int by_heat_then_depth(const void *left, const void *right)
{
    const struct layout_row *a = *(const struct layout_row *const *)left;
    const struct layout_row *b = *(const struct layout_row *const *)right;
    if (a->total.amount.cost != b->total.amount.cost)
        return COMPARE(b->total.amount.cost, a->total.amount.cost);
    return a->slot.depth != b->slot.depth ? COMPARE(a->slot.depth, b->slot.depth) : COMPARE(a, b);
}

static void fill_member(void *context, size_t rank, struct cell *cells)
{
    const struct member_rows *members = context;
    const struct layout_row *row = members->ranking.items[rank];
    *cells++ = cell_number((uint64_t)(row - members->first));
    *cells++ = cell_number(row->slot.depth);
    *cells++ = cell_text(row->slot.path);
    *cells++ = cell_text(row->slot.type);
    *cells++ = cell_number(row->slot.offset);
    *cells++ = cell_number(row->slot.size);
    *cells++ = cell_number(slot_is_unused(&row->slot));
    *cells++ = cell_number(row->total.amount.cost);
    *cells++ = cell_number_if(row->total.loads, row->total.loads);
    *cells = cell_number_if(row->total.stores, row->total.stores);
}

static const char *members_text(struct type_rows *rows, struct layout *layout)
{
    static const struct column columns[] = {
        {"order", .format = FORMAT_NUMBER},  {"depth", .format = FORMAT_NUMBER},
        {"member", .format = FORMAT_TEXT},   {"type", .format = FORMAT_TEXT},
        {"offset", .format = FORMAT_NUMBER}, {"size", .format = FORMAT_NUMBER},
        {"unused", .format = FORMAT_FLAG},   {"cost", .format = FORMAT_NUMBER},
        {"loads", .format = FORMAT_NUMBER},  {"stores", .format = FORMAT_NUMBER}};
    layout_make_rows(layout);
    struct member_rows members = {.first = layout->rows.items};
    VEC_FOR(row, &layout->rows)
        vec_push(&members.ranking, row);
    vec_sort(&members.ranking, by_heat_then_depth);
    const char *text = page_table_text(
        &rows->members,
        &(struct sheet){columns, COUNT_OF(columns), members.ranking.count, fill_member, &members},
        rows->bytes_each);
    vec_clear(&members.ranking);
    return text;
}

static void fill_type(void *context, size_t row, struct cell *cells)
{
    struct type_rows *rows = context;
    struct layout *layout = &rows->layouts.all[row].layout;
    *cells++ = cell_text(layout->type->shape.name);
    *cells++ = cell_number(layout->type->shape.size);
    *cells++ = cell_number(layout->heat.amount.cost);
    *cells = cell_text(members_text(rows, layout));
}

void page_layouts_append(struct buffer *json, struct layouts_of_object layouts, size_t most_bytes)
{
    static const struct column columns[] = {{"type", .format = FORMAT_TEXT},
                                            {"size", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"members", .format = FORMAT_JSON}};
    SCOPED(type_rows) rows = {layouts, .bytes_each = most_bytes / 2};
    page_table_append(json, "layouts",
                      &(struct sheet){columns, COUNT_OF(columns), layouts.count, fill_type, &rows},
                      most_bytes);
}
