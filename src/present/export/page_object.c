#include "present/export/page_object.h"

#include "analyze/export/flame.h"
#include "present/export/page_layout.h"
#include "present/export/page_table.h"

#include <inttypes.h>

/* What a map takes besides its cells. */
#define MAP_FRAME_BYTES 256

struct map_rows {
    struct data_object *object;
    enum heat_view views[VIEW_COUNT];
    size_t bytes_each;
    struct buffer cells;
};

static void map_rows_clear(struct map_rows *rows)
{
    buffer_clear(&rows->cells);
}

/* Column, row and cost of each cell, in one flat array. */
static const char *cells_text(struct buffer *text, const struct heat_map *map)
{
    text->size = 0;
    buffer_u8(text, '[');
    TABLE_FOR(struct heat_cell, cell, &map->cells)
        buffer_printf(text, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64, text->size > 1 ? "," : "",
                      cell->key.time - heat_axis_first_bin(&map->time),
                      cell->key.place - heat_axis_first_bin(&map->place), cell->cost);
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
    struct heat_map *map = &rows->object->maps[rows->views[row]];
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

static void append_maps(struct buffer *json, struct data_object *object, size_t most_bytes)
{
    static const struct column columns[] = {
        {"view", .format = FORMAT_TEXT},        {"start_ns", .format = FORMAT_NUMBER},
        {"column_ns", .format = FORMAT_NUMBER}, {"start", .format = FORMAT_ADDRESS},
        {"row_bytes", .format = FORMAT_NUMBER}, {"row_count", .format = FORMAT_NUMBER},
        {"cells", .format = FORMAT_JSON}};
    SCOPED(map_rows) rows = {.object = object, .bytes_each = most_bytes / VIEW_COUNT};
    size_t count = 0;
    for (enum heat_view view = 0; view < VIEW_COUNT; view++) {
        if (object->maps[view].samples)
            rows.views[count++] = view;
    }
    page_table_append(json, "maps",
                      &(struct sheet){columns, COUNT_OF(columns), count, fill_map, &rows},
                      most_bytes);
}

static void fill_use(void *context, size_t row, struct cell *cells)
{
    const struct data_object *object = context;
    const struct object_use *use = &object->uses[row];
    *cells++ = cell_text(use->key.symbol);
    *cells++ = cell_text(use->key.srcline);
    *cells++ = cell_text(use->key.type);
    *cells++ = cell_text(use->key.member);
    *cells++ = cell_number(use->amount.samples);
    *cells = cell_number(use->amount.cost);
}

static void append_uses(struct buffer *json, struct data_object *object, size_t most_bytes)
{
    static const struct column columns[] = {
        {"symbol", .format = FORMAT_TEXT},    {"srcline", .format = FORMAT_TEXT},
        {"type", .format = FORMAT_TEXT},      {"member", .format = FORMAT_TEXT},
        {"samples", .format = FORMAT_NUMBER}, {"cost", .format = FORMAT_NUMBER}};
    page_table_append(
        json, "uses",
        &(struct sheet){columns, COUNT_OF(columns), object->use_count, fill_use, object},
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

static void append_flame(struct buffer *json, struct caller_tree *stacks, uint32_t id,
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
void page_object_append(struct buffer *json, struct object_profile *profile, uint32_t id,
                        size_t most_bytes)
{
    struct data_object *object = &profile->objects.items[id];
    size_t end = json->size + most_bytes;
    buffer_u8(json, '{');
    append_uses(json, object, bytes_until(json, end) / 10);
    page_layouts_append(json, object_layouts_of(&profile->layouts, id), bytes_until(json, end) / 4);
    append_maps(json, object, bytes_until(json, end) * 3 / 5);
    append_flame(json, profile->stacks, id, FROM_INNERMOST, bytes_until(json, end) / 3);
    append_flame(json, profile->stacks, id, FROM_OUTERMOST, bytes_until(json, end));
    buffer_u8(json, '}');
}
