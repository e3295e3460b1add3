#include "analyze/export/object_layouts.h"

#include "analyze/layout/layout_rows.h"

struct object_layouts object_layouts_make(struct names *names)
{
    return (struct object_layouts){.types = known_types_make(names, NULL),
                                   .all = TABLE_OF(struct object_layout)};
}

void object_layouts_clear(struct object_layouts *layouts)
{
    TABLE_FOR(struct object_layout, each, &layouts->all) {
        table_clear(&each->layout.heat_by_place);
        vec_clear(&each->layout.rows);
    }
    table_clear(&layouts->all);
    vec_clear(&layouts->objects);
    known_types_clear(&layouts->types);
}

static void add_heat(struct object_layouts *layouts, uint32_t object,
                     const struct resolved_sample *resolved, const struct type_place *place,
                     const struct known_type *counted_in)
{
    if (!place->type)
        return;
    bool is_new = false;
    struct object_layout *found =
        table_insert(&layouts->all, &(struct object_layout_key){object, place->type}, &is_new);
    if (is_new)
        found->layout = (struct layout){place->type, resolved->event_index,
                                        .heat_by_place = layout_heat_by_place_make()};
    layout_add_heat(&found->layout, resolved, place, counted_in);
}

void object_layouts_add(struct object_layouts *layouts, uint32_t object,
                        struct resolved_sample *resolved)
{
    const struct pointee *at = &resolved_type(resolved)->at;
    unsigned width = resolved_type(resolved)->width;
    struct type_place place = known_types_place(&layouts->types, at, width);
    add_heat(layouts, object, resolved, &place, NULL);
    if (!place.is_nested)
        return;
    struct type_place outer = known_types_outer_place(&layouts->types, at, width);
    add_heat(layouts, object, resolved, &outer, place.type);
}

void object_layouts_end_recording(struct object_layouts *layouts,
                                  const struct ended_recording *recording)
{
    known_types_end_recording(&layouts->types, recording->catalog);
}

static int by_object_then_cost(const void *left, const void *right)
{
    const struct object_layout *a = left, *b = right;
    if (a->key.object != b->key.object)
        return COMPARE(a->key.object, b->key.object);
    int order = COMPARE(b->layout.heat.amount.cost, a->layout.heat.amount.cost);
    return order ? order : COMPARE(a->key.type->number, b->key.type->number);
}

void object_layouts_finish(struct object_layouts *layouts)
{
    array_sort(layouts->all.entries, layouts->all.count, sizeof(struct object_layout),
               by_object_then_cost);
    TABLE_FOR(struct object_layout, each, &layouts->all)
        vec_push(&layouts->objects, each->key.object);
}

struct layouts_of_object object_layouts_of(const struct object_layouts *layouts, uint64_t object)
{
    size_t first = vec_count_below(&layouts->objects, object);
    size_t count = vec_count_up_to(&layouts->objects, object) - first;
    struct object_layout *all = count ? table_entry(&layouts->all, first) : NULL;
    /* A wrapper with no samples of its own adds nothing to the type inside it. */
    while (count && !all[count - 1].layout.heat.amount.samples)
        count--;
    return (struct layouts_of_object){all, count};
}
