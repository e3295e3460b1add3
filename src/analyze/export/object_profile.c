#include "analyze/export/object_profile.h"

struct type_cost {
    struct type_cost_key {
        uint64_t object;
        const char *type;
    } key;
    uint64_t cost;
};

struct object_profile *object_profile_new(struct names *names)
{
    static const char *const keys[OBJECT_KEY_COUNT] = {[OBJECT_KIND] = "kind",
                                                       [OBJECT_DATA] = "data",
                                                       [OBJECT_DATA_OBJECT] = "data_object",
                                                       [OBJECT_FUNCTION] = "data_function",
                                                       [OBJECT_HOLDER] = "holder",
                                                       [OBJECT_ALLOC_CALLER] = "alloc_caller"};
    struct object_profile *profile = NEW(struct object_profile);
    for (size_t i = 0; i < OBJECT_KEY_COUNT; i++)
        field_list_add(&profile->keys, field_find(keys[i]));
    profile->rows = grouping_new(&(struct grouping_options){
        .keys = &profile->keys, .uses_shown_values = true, .has_details = true});
    profile->use_rows = grouping_new(&(struct grouping_options){.has_details = true});
    profile->stacks = row_stacks_new();
    profile->layouts = object_layouts_make(names);
    profile->first_ns = UINT64_MAX;
    profile->uses = TABLE_OF(struct object_use);
    profile->type_costs = TABLE_OF(struct type_cost);
    return profile;
}

void object_profile_free(struct object_profile *profile)
{
    if (!profile)
        return;
    VEC_FOR(object, &profile->objects) {
        for (size_t view = 0; view < VIEW_COUNT; view++)
            heat_map_clear(&object->maps[view]);
    }
    vec_clear(&profile->objects);
    table_clear(&profile->uses);
    table_clear(&profile->type_costs);
    object_layouts_clear(&profile->layouts);
    row_stacks_free(profile->stacks);
    grouping_free(profile->use_rows);
    grouping_free(profile->rows);
    field_list_clear(&profile->keys);
    free(profile);
}

static struct data_object object_make(struct resolved_sample *resolved)
{
    struct data_object object = {0};
    const struct allocation *allocation = resolved_data(resolved)->allocation;
    object.alloc_function = allocation ? allocation->function_name : NULL;
    for (size_t view = 0; view < VIEW_COUNT; view++)
        object.maps[view] = heat_map_make();
    return object;
}

static uint64_t size_of(const struct data_names *data, const struct sample *sample)
{
    const struct dwarfvars_variable *local = data->local.variable;
    if (!data_has_name(data))
        return 0;
    if (data->allocation)
        return sample->block.size;
    if (data->symbol)
        return data->symbol->size;
    return local && local->type ? local->type->size : 0;
}

static void add_heat(struct data_object *object, struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    uint64_t time_ns = resolved->time_ns, cost = resolved->cost;
    heat_map_add(&object->maps[VIEW_TIMELINE], time_ns, 0, cost);
    if (data->has_offset) {
        heat_map_add(&object->maps[VIEW_OFFSET], time_ns, data->offset, cost);
        heat_map_add(&object->maps[VIEW_STRIDE], time_ns, data->offset % STRIDE_VIEW_BYTES, cost);
    }
    const struct access *access = &resolved->sample->access;
    if (data->variable || access->method == ADDRESS_UNKNOWN)
        return;
    heat_map_add(&object->maps[VIEW_ADDRESS], time_ns, access->address, cost);
    struct object_start here = {(uint64_t)resolved->recording_index << 32 |
                                    (data->is_kernel ? 0 : resolved->sample->pid),
                                data->has_offset ? access->address - data->offset : 0};
    if (object->maps[VIEW_ADDRESS].samples == 1)
        object->first = here;
    object->has_several_memories |= here.memory != object->first.memory;
    object->needs_addresses |= !data->has_offset || here.start != object->first.start;
}

static void add_use(struct object_profile *profile, uint32_t id, struct resolved_sample *resolved)
{
    struct type_names names = resolved_type_names(resolved);
    struct object_use_key key = {id, resolved_symbol_label(resolved), resolved_cited_line(resolved),
                                 names.type, names.member};
    struct object_use *use = table_insert(&profile->uses, &key, NULL);
    amount_add_sample(&use->amount, resolved);
    use->number = table_index(&profile->uses, use);
    grouping_add_with_key(profile->use_rows, resolved, use->number);
    if (!names.type)
        return;
    struct data_object *object = &profile->objects.items[id];
    bool is_new = false;
    struct type_cost *type =
        table_insert(&profile->type_costs, &(struct type_cost_key){id, names.type}, &is_new);
    object->type_count += is_new;
    type->cost += resolved->cost;
    if (type->cost >= object->main_type_cost) {
        object->main_type = names.type;
        object->main_type_cost = type->cost;
    }
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    struct object_profile *profile = context;
    grouping_add(profile->rows, resolved);
    uint32_t id = grouping_last_row(profile->rows);
    if (id == profile->objects.count)
        vec_push(&profile->objects, object_make(resolved));
    struct data_object *object = &profile->objects.items[id];
    uint64_t size = size_of(resolved_data(resolved), resolved->sample);
    object->size = MAX(object->size, size);
    object->loads += !!(resolved->sample->access.op & OP_LOAD);
    object->stores += !!(resolved->sample->access.op & OP_STORE);
    add_heat(object, resolved);
    add_use(profile, id, resolved);
    object_layouts_add(&profile->layouts, id, resolved);
    row_stacks_add_any(profile->stacks, id, resolved);
    profile->first_ns = MIN(profile->first_ns, resolved->time_ns);
    profile->last_ns = MAX(profile->last_ns, resolved->time_ns);
    return NULL;
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    struct object_profile *profile = context;
    object_layouts_end_recording(&profile->layouts, recording);
}

struct sample_sink object_profile_sink(struct object_profile *profile)
{
    return (struct sample_sink){add_sample, profile, .end_recording = end_recording};
}

static void drop_view(struct data_object *object, enum heat_view view)
{
    heat_map_clear(&object->maps[view]);
    object->maps[view].samples = 0;
}

/* A map shows the whole object and the whole run, so that what went untouched is seen too. */
static void finish_maps(const struct object_profile *profile, struct data_object *object)
{
    if (object->maps[VIEW_OFFSET].place.highest < STRIDE_VIEW_BYTES)
        drop_view(object, VIEW_STRIDE);
    if (!object->needs_addresses || object->has_several_memories)
        drop_view(object, VIEW_ADDRESS);
    for (enum heat_view view = 0; view < VIEW_COUNT; view++) {
        struct heat_map *map = &object->maps[view];
        uint64_t size = view == VIEW_STRIDE   ? STRIDE_VIEW_BYTES
                        : view == VIEW_OFFSET ? object->size
                                              : 0;
        if (!map->samples)
            continue;
        heat_map_include(map, profile->first_ns, size ? 0 : map->place.lowest);
        heat_map_include(map, profile->last_ns, size ? size - 1 : map->place.lowest);
        if (view == VIEW_STRIDE)
            heat_map_densify(map);
    }
}

static int by_object_then_cost(const void *left, const void *right)
{
    const struct object_use *a = left, *b = right;
    if (a->key.object != b->key.object)
        return COMPARE(a->key.object, b->key.object);
    return COMPARE(b->amount.cost, a->amount.cost);
}

void object_profile_finish(struct object_profile *profile)
{
    grouping_sort(profile->rows);
    row_stacks_finish(profile->stacks);
    object_layouts_finish(&profile->layouts);
    VEC_FOR(object, &profile->objects)
        finish_maps(profile, object);
    array_sort(profile->uses.entries, profile->uses.count, sizeof(struct object_use),
               by_object_then_cost);
    TABLE_FOR(struct object_use, use, &profile->uses) {
        struct data_object *object = &profile->objects.items[use->key.object];
        if (!object->use_count++)
            object->uses = use;
    }
}
