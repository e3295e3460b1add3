#include "present/layout/layout_output.h"

#include "present/behaviour_cells.h"
#include "present/heading.h"
#include "present/json.h"
#include "present/layout/advice_text.h"
#include "present/separated.h"

struct listed_row {
    const struct layout *layout;
    const struct layout_row *row;
};

struct tables {
    const struct layouts *layouts;
    const struct overview *overview;
    VEC(struct listed_row) rows;
    struct buffer lists[4];
};

static const struct column row_columns[] = {{"event", .format = FORMAT_TEXT},
                                            {"type", .format = FORMAT_TEXT},
                                            {"member", .format = FORMAT_TEXT},
                                            {"member_offset", .format = FORMAT_NUMBER},
                                            {"size", .format = FORMAT_NUMBER},
                                            {"cacheline_index", .format = FORMAT_NUMBER},
                                            {"samples", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            {"loads", .format = FORMAT_NUMBER},
                                            {"stores", .format = FORMAT_NUMBER},
                                            {"total_cost", .format = FORMAT_NUMBER},
                                            {"type_id", .format = FORMAT_NUMBER},
                                            {"role", .format = FORMAT_TEXT},
                                            {"member_type", .format = FORMAT_TEXT},
                                            {"depth", .format = FORMAT_NUMBER},
                                            {"bit_offset", .format = FORMAT_NUMBER},
                                            {"bit_size", .format = FORMAT_NUMBER},
                                            {"used", .format = FORMAT_FLAG},
                                            {"access_size", .format = FORMAT_NUMBER},
                                            {"accessed_with", .format = FORMAT_TEXT},
                                            {"straddling_cost", .format = FORMAT_NUMBER},
                                            {"counted_in", .format = FORMAT_TEXT},
                                            BEHAVIOUR_COLUMNS};

static void tables_clear(struct tables *tables)
{
    vec_clear(&tables->rows);
    for (size_t i = 0; i < COUNT_OF(tables->lists); i++)
        buffer_clear(&tables->lists[i]);
}

static struct cell event_name(const struct tables *tables, const struct layout *layout)
{
    if (layout->event_index == NO_LAYOUT_EVENT)
        return NULL_CELL;
    return cell_text(tables->overview->events.items[layout->event_index].name);
}

static struct cell list_cell(struct buffer *text, const struct sentences *list)
{
    text->size = 0;
    json_append_strings(text, (const char *const *)list->all.items, list->all.count);
    return cell_text(buffer_text(text));
}

/* Null unless such a change is advised. */
static struct cell members_after(struct buffer *text, const struct layout *layout,
                                 enum layout_change_kind kind)
{
    VEC_FOR(change, &layout->advice.changes) {
        if (change->kind == kind) {
            SCOPED(sentences) names = advice_member_names(layout, &change->arrangement, HALF_MAIN);
            return list_cell(text, &names);
        }
    }
    return NULL_CELL;
}

static void fill_type(void *context, size_t index, struct cell *cells)
{
    struct tables *tables = context;
    const struct layout *layout = tables->layouts->shown.items[index];
    SCOPED(sentences) advice = advice_sentences(layout);
    if (advice.all.count)
        vec_push(&advice.all, string_copy(layout_caveat));
    *cells++ = event_name(tables, layout);
    *cells++ = cell_text(layout->type->shape.name);
    *cells++ = cell_number(layout->type->shape.size);
    *cells++ = cell_number(layout->heat.amount.cost);
    *cells++ = list_cell(&tables->lists[0], &advice);
    *cells++ = cell_number(layout->heat.amount.samples);
    *cells++ = cell_number(layout->type->shape.alignment);
    *cells++ = cell_number(layout->type->number);
    *cells++ = members_after(&tables->lists[1], layout, CHANGE_REORDER);
    *cells++ = members_after(&tables->lists[2], layout, CHANGE_SPLIT);
    SCOPED(sentences) holders = {0};
    VEC_FOR(holder, &layout->holders)
        vec_push(&holders.all, string_copy(holder->key));
    *cells = list_cell(&tables->lists[3], &holders);
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
    static const char *const roles[] = {
        [SLOT_MEMBER] = "member",   [SLOT_BASE_CLASS] = "base_class",
        [SLOT_HOLE] = "hole",       [SLOT_PADDING] = "padding",
        [SLOT_OVERLAP] = "overlap", [SLOT_VIRTUAL_BASES] = "virtual_bases"};
    const struct tables *tables = context;
    const struct layout *layout = tables->rows.items[index].layout;
    const struct layout_row *row = tables->rows.items[index].row;
    const struct shape_slot *slot = &row->slot;
    *cells++ = event_name(tables, layout);
    *cells++ = cell_text(layout->type->shape.name);
    *cells++ = cell_text(slot->path);
    *cells++ = cell_number(slot->offset);
    *cells++ = cell_number(slot->size);
    *cells++ = cell_number(slot->offset / CACHE_LINE_BYTES);
    *cells++ = cell_number(row->own.amount.samples);
    *cells++ = cell_number(row->own.amount.cost);
    *cells++ = cell_number(row->own.loads);
    *cells++ = cell_number(row->own.stores);
    *cells++ = cell_number(row->total.amount.cost);
    *cells++ = cell_number(layout->type->number);
    *cells++ = cell_text(roles[slot->kind]);
    *cells++ = cell_text(slot->type);
    *cells++ = cell_number(slot->depth);
    *cells++ = cell_number_if(slot->bit_size, slot->bit_offset);
    *cells++ = cell_number_if(slot->bit_size, slot->bit_size);
    *cells++ = cell_number(row->is_used || row->total.amount.samples || row->accessed_with);
    *cells++ = cell_number_if(row->access_size, row->access_size);
    *cells++ = cell_text(row->accessed_with);
    *cells++ = cell_number(row->own.straddling_cost);
    *cells++ = row->counted_in ? cell_text(row->counted_in->shape.name) : NULL_CELL;
    behaviour_fill(cells, row->behaviour);
}

/* Holes are a table of their own. One that was sampled is a member too, so that costs add up. */
static struct sheet list_rows(struct tables *tables, bool are_holes)
{
    tables->rows.count = 0;
    VEC_FOR(layout, &tables->layouts->shown) {
        VEC_FOR(row, &(*layout)->rows) {
            if (slot_is_unused(&row->slot) == are_holes || (!are_holes && row->own.amount.samples))
                vec_push(&tables->rows, (struct listed_row){*layout, row});
        }
    }
    return (struct sheet){row_columns, COUNT_OF(row_columns), tables->rows.count, fill_row, tables};
}

void layouts_write_json(struct output *out, const struct layouts *layouts,
                        const struct overview *overview)
{
    static const struct column type_columns[] = {
        {"event", .format = FORMAT_TEXT},       {"type", .format = FORMAT_TEXT},
        {"size", .format = FORMAT_NUMBER},      {"cost", .format = FORMAT_NUMBER},
        {"advice", .format = FORMAT_JSON},      {"samples", .format = FORMAT_NUMBER},
        {"alignment", .format = FORMAT_NUMBER}, {"type_id", .format = FORMAT_NUMBER},
        {"order", .format = FORMAT_JSON},       {"hot", .format = FORMAT_JSON},
        {"holders", .format = FORMAT_JSON}};
    SCOPED(tables) tables = {layouts, .overview = overview};
    json_begin_document(out);
    heading_add_json(out, overview);
    json_add_table(out, "types",
                   &(struct sheet){type_columns, COUNT_OF(type_columns), layouts->shown.count,
                                   fill_type, &tables});
    struct sheet sheet = list_rows(&tables, false);
    json_add_table(out, "members", &sheet);
    sheet = list_rows(&tables, true);
    json_add_table(out, "holes", &sheet);
    json_end_document(out);
}

void layouts_write_members(struct output *out, const struct layouts *layouts,
                           const struct overview *overview, const char *separator)
{
    SCOPED(tables) tables = {layouts, .overview = overview};
    struct sheet sheet = list_rows(&tables, false);
    if (separator)
        separated_write_sheet(out, &sheet, separator);
    else
        json_write_lines(out, &sheet);
}
