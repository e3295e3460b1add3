#include "analyze/export/object_profile.h"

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
    profile->uses = object_uses_make();
    profile->stacks = row_stacks_new();
    profile->layouts = object_layouts_make(names);
    profile->first_ns = UINT64_MAX;
    profile->breakdown = breakdown_make();
    profile->advice = advice_new();
    return profile;
}

void object_profile_free(struct object_profile *profile)
{
    if (!profile)
        return;
    VEC_FOR(object, &profile->objects) {
        object_heat_clear(&object->heat);
        vec_clear(&object->latencies.bins);
    }
    vec_clear(&profile->objects);
    vec_clear(&profile->events);
    advice_free(profile->advice);
    breakdown_clear(&profile->breakdown);
    object_layouts_clear(&profile->layouts);
    row_stacks_free(profile->stacks);
    object_uses_clear(&profile->uses);
    grouping_free(profile->rows);
    field_list_clear(&profile->keys);
    free(profile);
}

/* Such as std::map<...>::operator[], where the blocks' type only says _Rb_tree_node. */
static const char *container_of(const struct allocation *allocation, struct names *names)
{
    for (size_t i = allocation->site ? (size_t)(allocation->site - allocation->frames) : 0;
         i-- > 0;) {
        const struct allocation_frame *frame = &allocation->frames[i];
        if (frame->role == ROLE_LIBRARY)
            return frame->function && frame->function->caller ? inlined_name(names, frame->function)
                                                              : frame->code->symbol;
    }
    return NULL;
}

static struct data_object object_make(struct resolved_sample *resolved)
{
    const struct data_names *data = resolved_data(resolved);
    struct data_object object = {.heat = object_heat_make(), .data = data->data};
    if (data->allocation) {
        object.alloc_function = data->allocation->function_name;
        object.container = container_of(data->allocation, resolved->names);
    }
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

static void make_events(struct object_profile *profile, size_t count)
{
    while (profile->events.count < count)
        vec_push(&profile->events, (struct event_profile){0});
}

static void add_to_event(struct object_profile *profile, uint32_t id,
                         struct resolved_sample *resolved)
{
    make_events(profile, resolved->event_index + 1);
    struct event_profile *event = &profile->events.items[resolved->event_index];
    coverage_add(&event->coverage, resolved, true);
    slow_samples_offer(&event->slowest, id, resolved);
    breakdown_add(&profile->breakdown, resolved);
    advice_add(profile->advice, resolved);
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
    latency_histogram_add(&object->latencies, resolved);
    object_heat_add(&object->heat, resolved);
    object_uses_add(&profile->uses, id, resolved);
    object_layouts_add(&profile->layouts, id, resolved);
    row_stacks_add_any(profile->stacks, id, resolved);
    add_to_event(profile, id, resolved);
    profile->first_ns = MIN(profile->first_ns, resolved->time_ns);
    profile->last_ns = MAX(profile->last_ns, resolved->time_ns);
    return NULL;
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    struct object_profile *profile = context;
    object_layouts_end_recording(&profile->layouts, recording);
    advice_end_recording(profile->advice, recording);
    uint64_t recorded = catalog_options(recording->catalog)->recorded.modified;
    if (recorded && (!profile->recorded || recorded < profile->recorded))
        profile->recorded = recorded;
}

struct sample_sink object_profile_sink(struct object_profile *profile)
{
    return (struct sample_sink){add_sample, profile, .end_recording = end_recording};
}

void object_profile_finish(struct object_profile *profile, const struct overview *overview)
{
    make_events(profile, overview->events.count);
    grouping_sort(profile->rows);
    row_stacks_finish(profile->stacks);
    object_layouts_finish(&profile->layouts);
    advice_finish(profile->advice, overview);
    object_uses_finish(&profile->uses);
    TABLE_FOR(struct object_use, use, &profile->uses.all) {
        struct data_object *object = &profile->objects.items[use->key.object];
        if (!object->use_count++)
            object->uses = use;
    }
    TABLE_FOR(struct object_type, type, &profile->uses.types) {
        struct data_object *object = &profile->objects.items[type->key.object];
        if (!object->type_count++)
            object->types = type;
    }
}

/* A suggestion for several holders of one site names none. It is for those that its code touches.
 */
bool object_takes_advice(const struct object_profile *profile, uint32_t id,
                         const struct suggestion *suggestion)
{
    const struct data_object *object = &profile->objects.items[id];
    struct row row = grouping_row_with_id(profile->rows, id);
    if (row.event_index != suggestion->event_index || !object->data ||
        object->data != suggestion->data)
        return false;
    if (suggestion->holder)
        return suggestion->holder == row.keys[OBJECT_HOLDER].text;
    for (size_t i = 0; i < object->use_count; i++) {
        if (object->uses[i].key.symbol == suggestion->symbol)
            return true;
    }
    return false;
}
