#include "analyze/export/object_heat.h"

/* Resolving a sample evicts the maps from the cache, so they take their samples in batches. */
#define BATCH_TOUCHES 512

struct heat_touch {
    uint64_t time_ns, cost, offset, address;
    uint16_t width;
    bool has_offset, has_address;
};

struct object_heat object_heat_make(void)
{
    struct object_heat heat = {0};
    for (size_t view = 0; view < VIEW_COUNT; view++)
        heat.maps[view] = heat_map_make();
    return heat;
}

void object_heat_clear(struct object_heat *heat)
{
    for (size_t view = 0; view < VIEW_COUNT; view++)
        heat_map_clear(&heat->maps[view]);
    vec_clear(&heat->waiting);
}

static void add_bytes(struct heat_map *map, const struct heat_touch *touch, uint64_t place)
{
    uint64_t width = MIN(touch->width - 1U, UINT64_MAX - place) + 1;
    heat_map_add(map, touch->time_ns, place, width, (double)touch->cost);
}

static void add_wrapped(struct heat_map *map, const struct heat_touch *touch)
{
    uint64_t place = touch->offset % STRIDE_VIEW_BYTES,
             width = MIN(touch->width, STRIDE_VIEW_BYTES);
    uint64_t before = MIN(width, STRIDE_VIEW_BYTES - place);
    double part = (double)touch->cost * ((double)before / (double)width);
    heat_map_add(map, touch->time_ns, place, before, part);
    if (before < width)
        heat_map_add(map, touch->time_ns, 0, width - before, (double)touch->cost - part);
}

static void add_waiting(struct object_heat *heat)
{
    VEC_FOR(touch, &heat->waiting) {
        heat_map_add(&heat->maps[VIEW_TIMELINE], touch->time_ns, 0, 1, (double)touch->cost);
        if (touch->has_offset) {
            add_bytes(&heat->maps[VIEW_OFFSET], touch, touch->offset);
            add_wrapped(&heat->maps[VIEW_STRIDE], touch);
        }
        if (touch->has_address)
            add_bytes(&heat->maps[VIEW_ADDRESS], touch, touch->address);
    }
    heat->waiting.count = 0;
}

static void note_start(struct object_heat *heat, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    const struct sample *sample = resolved->sample;
    struct object_start here = {(uint64_t)resolved->recording_index << 32 |
                                    (data->is_kernel ? 0 : sample->pid),
                                data->has_offset ? sample->access.address - data->offset : 0};
    if (!heat->has_first)
        heat->first = here;
    heat->has_first = true;
    heat->has_several_memories |= here.memory != heat->first.memory;
    heat->needs_addresses |= !data->has_offset || here.start != heat->first.start;
}

void object_heat_add(struct object_heat *heat, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    const struct access *access = &resolved->sample->access;
    bool has_address = !data->variable && access->method != ADDRESS_UNKNOWN;
    if (has_address)
        note_start(heat, resolved);
    vec_push(&heat->waiting,
             (struct heat_touch){resolved->time_ns, resolved->cost, data->offset, access->address,
                                 MAX(access->width, 1), data->has_offset, has_address});
    if (heat->waiting.count == BATCH_TOUCHES)
        add_waiting(heat);
}

static void drop_view(struct object_heat *heat, enum heat_view view)
{
    heat_map_clear(&heat->maps[view]);
    heat->maps[view].samples = 0;
}

void object_heat_finish(struct object_heat *heat, uint64_t size, uint64_t first_ns,
                        uint64_t last_ns)
{
    add_waiting(heat);
    if (heat->maps[VIEW_OFFSET].place.highest < STRIDE_VIEW_BYTES)
        drop_view(heat, VIEW_STRIDE);
    if (!heat->needs_addresses || heat->has_several_memories)
        drop_view(heat, VIEW_ADDRESS);
    for (enum heat_view view = 0; view < VIEW_COUNT; view++) {
        struct heat_map *map = &heat->maps[view];
        uint64_t span = view == VIEW_STRIDE ? STRIDE_VIEW_BYTES : view == VIEW_OFFSET ? size : 0;
        if (!map->samples)
            continue;
        heat_map_include(map, first_ns, span ? 0 : map->place.lowest);
        heat_map_include(map, last_ns, span ? span - 1 : map->place.lowest);
        if (view == VIEW_STRIDE)
            heat_map_densify(map);
    }
}
