#include "analyze/export/flame.h"
#include "analyze/export/object_layouts.h"
#include "analyze/layout/layout_rows.h"
#include "base/buffer.h"
#include "present/behaviour_cells.h"
#include "present/export/page_parts.h"
#include "present/export/page_table.h"

#include <math.h>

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
    *cells++ = cell_text(row->accessed_with);
    *cells++ = cell_number_if(row->total.loads, row->total.loads);
    *cells = cell_number_if(row->total.stores, row->total.stores);
}

static const char *members_text(struct type_rows *rows, struct layout *layout)
{
    static const struct column columns[] = {
        {"order", .format = FORMAT_NUMBER},       {"depth", .format = FORMAT_NUMBER},
        {"member", .format = FORMAT_TEXT},        {"type", .format = FORMAT_TEXT},
        {"offset", .format = FORMAT_NUMBER},      {"size", .format = FORMAT_NUMBER},
        {"unused", .format = FORMAT_FLAG},        {"cost", .format = FORMAT_NUMBER},
        {"accessed_with", .format = FORMAT_TEXT}, {"loads", .format = FORMAT_NUMBER},
        {"stores", .format = FORMAT_NUMBER}};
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
    *cells++ = cell_number(layout->total.amount.cost);
    *cells = cell_text(members_text(rows, layout));
}

static void append_layouts(struct buffer *json, struct layouts_of_object layouts, size_t most_bytes)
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

/* What a map takes besides its cells. */
#define MAP_FRAME_BYTES 256

struct map_rows {
    struct object_heat *heat;
    enum heat_view views[VIEW_COUNT];
    size_t bytes_each;
    struct buffer cells;
};

static void map_rows_clear(struct map_rows *rows)
{
    buffer_clear(&rows->cells);
}

/* Most are whole, and printf would be the slowest part of writing the page. */
static void append_cost(struct buffer *text, double cost)
{
    if (cost < 1e18 && cost == floor(cost))
        buffer_decimal(text, (uint64_t)cost);
    else
        buffer_printf(text, "%.15g", cost);
}

/* Column, row and cost of each cell, in one flat array. */
static const char *cells_text(struct buffer *text, const struct heat_map *map)
{
    text->size = 0;
    buffer_u8(text, '[');
    TABLE_FOR(struct heat_cell, cell, &map->cells) {
        buffer_puts(text, text->size > 1 ? "," : "");
        buffer_decimal(text, cell->key.time - heat_axis_first_bin(&map->time));
        buffer_u8(text, ',');
        buffer_decimal(text, cell->key.place - heat_axis_first_bin(&map->place));
        buffer_u8(text, ',');
        append_cost(text, cell->cost);
    }
    buffer_u8(text, ']');
    return buffer_text(text);
}

static void fill_map(void *context, size_t row, struct cell *cells)
{
    static const char *const names[] = {[VIEW_TIMELINE] = "timeline",
                                        [VIEW_OFFSET] = "offset",
                                        [VIEW_STRIDE] = "stride",
                                        [VIEW_ADDRESS] = "address"};
    struct map_rows *rows = context;
    struct heat_map *map = &rows->heat->maps[rows->views[row]];
    for (size_t most = map->cells.count; most; most /= 2) {
        heat_map_coarsen(map, most);
        cells_text(&rows->cells, map);
        if (rows->cells.size + MAP_FRAME_BYTES <= rows->bytes_each)
            break;
    }
    *cells++ = cell_text(names[rows->views[row]]);
    *cells++ = cell_number(heat_axis_first_bin(&map->time) << map->time.shift);
    *cells++ = cell_number(UINT64_C(1) << map->time.shift);
    *cells++ = cell_number(heat_axis_first_bin(&map->place) << map->place.shift);
    *cells++ = cell_number(UINT64_C(1) << map->place.shift);
    *cells++ = cell_number(heat_axis_bin_count(&map->place));
    *cells = cell_text(buffer_text(&rows->cells));
}

static void append_maps(struct buffer *json, struct object_heat *heat, size_t most_bytes)
{
    static const struct column columns[] = {
        {"view", .format = FORMAT_TEXT},        {"start_ns", .format = FORMAT_NUMBER},
        {"column_ns", .format = FORMAT_NUMBER}, {"start", .format = FORMAT_ADDRESS},
        {"row_bytes", .format = FORMAT_NUMBER}, {"row_count", .format = FORMAT_NUMBER},
        {"cells", .format = FORMAT_JSON}};
    SCOPED(map_rows) rows = {.heat = heat, .bytes_each = most_bytes / VIEW_COUNT};
    size_t count = 0;
    for (enum heat_view view = 0; view < VIEW_COUNT; view++) {
        if (heat->maps[view].samples)
            rows.views[count++] = view;
    }
    page_table_append(json, "maps",
                      &(struct sheet){columns, COUNT_OF(columns), count, fill_map, &rows},
                      most_bytes);
}

static void fill_bin(void *context, size_t row, struct cell *cells)
{
    const struct latency_bin *bin = &((const struct latency_bin *)context)[row];
    bool has_latency = bin->highest > 0;
    *cells++ = cell_text(bin->level);
    *cells++ =
        cell_text(has_latency ? cost_unit_name(bin->is_estimated ? COST_NS : COST_CYCLES) : NULL);
    *cells++ = cell_real(bin->bucket.from_ns);
    *cells++ = cell_real(bin->bucket.below_ns);
    *cells++ = cell_real(bin->highest);
    *cells++ = cell_number(bin->amount.samples);
    *cells = cell_number(bin->amount.cost);
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct latency_bin *a = left, *b = right;
    return amount_compare(&a->amount, &b->amount);
}

static void append_latencies(struct buffer *json, struct latency_histogram *histogram,
                             size_t most_bytes)
{
    static const struct column columns[] = {
        {"level", .format = FORMAT_TEXT},   {"unit", .format = FORMAT_TEXT},
        {"from", .format = FORMAT_REAL},    {"below", .format = FORMAT_REAL},
        {"highest", .format = FORMAT_REAL}, {"samples", .format = FORMAT_NUMBER},
        {"cost", .format = FORMAT_NUMBER}};
    vec_sort(&histogram->bins, by_falling_cost);
    page_table_append(json, "latencies",
                      &(struct sheet){columns, COUNT_OF(columns), histogram->bins.count, fill_bin,
                                      histogram->bins.items},
                      most_bytes);
}

struct use_rows {
    const struct object_use *uses;
    struct page_source *source;
};

static void fill_use(void *context, size_t index, struct cell *cells)
{
    const struct use_rows *rows = context;
    const struct object_use *use = &rows->uses[index];
    struct quote quote = page_source_quote(rows->source, use);
    *cells++ = cell_text(use->key.symbol);
    *cells++ = cell_text(use->key.srcline);
    *cells++ = cell_text(quote.text);
    *cells++ = cell_text(quote.fault);
    *cells++ = cell_text(use->key.type);
    *cells++ = cell_text(use->key.member);
    *cells++ = cell_number(use->row.totals->amount.samples);
    *cells++ = cell_number(use->row.totals->amount.cost);
    behaviour_fill(cells, use->row);
}

static void append_uses(struct buffer *json, const struct data_object *object,
                        struct page_source *source, size_t most_bytes)
{
    static const struct column columns[] = {{"symbol", .format = FORMAT_TEXT},
                                            {"srcline", .format = FORMAT_TEXT},
                                            {"source", .format = FORMAT_TEXT},
                                            {"source_fault", .format = FORMAT_TEXT},
                                            {"type", .format = FORMAT_TEXT},
                                            {"member", .format = FORMAT_TEXT},
                                            {"samples", .format = FORMAT_NUMBER},
                                            {"cost", .format = FORMAT_NUMBER},
                                            BEHAVIOUR_COLUMNS};
    struct use_rows rows = {object->uses, source};
    page_table_append(
        json, "uses",
        &(struct sheet){columns, COUNT_OF(columns), object->use_count, fill_use, &rows},
        most_bytes);
}

static void fill_node(void *context, size_t row, struct cell *cells)
{
    const struct flame *flame = context;
    const struct flame_node *node = &flame->nodes.items[row];
    *cells++ = cell_number_if(node->key.parent, node->key.parent - 1);
    *cells++ = cell_text(node->key.label);
    *cells++ = cell_text(node->key.object);
    *cells = cell_number(node->cost);
}

static void append_flame(struct buffer *json, struct row_stacks *stacks, uint32_t id,
                         enum flame_root root, size_t most_bytes)
{
    static const struct column columns[] = {{"parent", .format = FORMAT_NUMBER},
                                            {"name", .format = FORMAT_TEXT},
                                            {"binary", .format = FORMAT_TEXT},
                                            {"cost", .format = FORMAT_NUMBER}};
    SCOPED(flame) flame = flame_make(stacks, id, root);
    page_table_append(
        json, root == FROM_OUTERMOST ? "callees" : "callers",
        &(struct sheet){columns, COUNT_OF(columns), flame.nodes.count, fill_node, &flame},
        most_bytes);
}

static size_t bytes_until(const struct buffer *json, size_t end)
{
    return end - MIN(end, json->size);
}

/* Each part may take a share of what the ones before it have left. */
void page_append_detail(struct buffer *json, const struct page *page, uint32_t id,
                        size_t most_bytes)
{
    struct object_profile *profile = page->profile;
    struct data_object *object = &profile->objects.items[id];
    size_t end = json->size + most_bytes;
    object_heat_finish(&object->heat, object->size, profile->first_ns, profile->last_ns);
    buffer_u8(json, '{');
    append_latencies(json, &object->latencies, bytes_until(json, end) / 4);
    append_uses(json, object, page->source, bytes_until(json, end) / 5);
    append_layouts(json, object_layouts_of(&profile->layouts, id), bytes_until(json, end) / 4);
    append_maps(json, &object->heat, bytes_until(json, end) * 3 / 5);
    append_flame(json, profile->stacks, id, FROM_INNERMOST, bytes_until(json, end) / 3);
    append_flame(json, profile->stacks, id, FROM_OUTERMOST, bytes_until(json, end));
    buffer_u8(json, '}');
}
