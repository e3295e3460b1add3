#include "analyze/layout/layout.h"

#include "analyze/layout/layout_rows.h"

/* A type behind less than this part of an event's cost is not worth changing. */
#define SMALLEST_PART 100
#define FEW_TYPES 5
#define FEW_HOLDERS 5
#define SMALLEST_PART_FOR_HOLDER 20

struct listed_layout {
    struct layout_key {
        const struct known_type *type;
        uint64_t event_index;
    } key;
    struct layout *layout;
};

struct layouts *layouts_new(const struct layout_request *request, struct names *names)
{
    struct layouts *layouts = NEW(struct layouts);
    *layouts =
        (struct layouts){.request = *request,
                         .types = known_types_make(names, request->type),
                         .code = sampled_code_make(),
                         .all = TABLE_OF(struct listed_layout),
                         .members = grouping_new(&(struct grouping_options){.has_details = true})};
    return layouts;
}

void layouts_free(struct layouts *layouts)
{
    if (!layouts)
        return;
    TABLE_FOR(struct listed_layout, listed, &layouts->all) {
        struct layout *layout = listed->layout;
        layout_advice_clear(&layout->advice);
        type_users_clear(&layout->users);
        table_clear(&layout->heat_by_place);
        table_clear(&layout->holder_costs);
        vec_clear(&layout->holders);
        vec_clear(&layout->rows);
        free(layout);
    }
    table_clear(&layouts->all);
    grouping_free(layouts->members);
    vec_clear(&layouts->costs);
    sampled_code_clear(&layouts->code);
    known_types_clear(&layouts->types);
    vec_clear(&layouts->shown);
    vec_clear(&layouts->candidates);
    free(layouts);
}

static struct layout *layout_of(struct layouts *layouts, const struct known_type *type,
                                uint32_t event_index)
{
    struct listed_layout *listed =
        table_insert(&layouts->all, &(struct layout_key){type, event_index}, NULL);
    if (!listed->layout) {
        listed->layout = NEW(struct layout);
        *listed->layout = (struct layout){.type = type,
                                          .event_index = event_index,
                                          .users = type_users_make(),
                                          .heat_by_place = layout_heat_by_place_make(),
                                          .holder_costs = TABLE_OF(struct holder_cost)};
    }
    return listed->layout;
}

static void count_object(struct instance_stats *instances, struct resolved_sample *resolved,
                         const struct type_place *place)
{
    const struct pointee *at = &resolved_type(resolved)->at;
    instances->samples++;
    instances->samples_in_arrays += place->is_nested ? place->is_element : at->is_array;
    uint64_t address = type_place_object(place, resolved);
    if (address)
        instance_stats_add_address(instances, address);
}

static void count_holder(struct layout *layout, struct resolved_sample *resolved)
{
    const char *holder = resolved_holder(resolved);
    if (holder)
        ((struct holder_cost *)table_insert(&layout->holder_costs, &holder, NULL))->cost +=
            resolved->cost;
}

static uint64_t member_key(const struct known_type *type, const char *member)
{
    return (uintptr_t)member + type->number * HASH_MULTIPLIER;
}

void layouts_add(struct layouts *layouts, struct resolved_sample *resolved)
{
    while (layouts->costs.count <= resolved->event_index)
        vec_push(&layouts->costs, 0);
    layouts->costs.items[resolved->event_index] += resolved->cost;
    sampled_code_add(&layouts->code, resolved);
    const struct pointee *at = &resolved_type(resolved)->at;
    unsigned width = resolved_type(resolved)->width;
    struct type_place place = known_types_place(&layouts->types, at, width);
    if (!place.type)
        return;
    place.type->samples++;
    struct layout *layout = layout_of(layouts, place.type, resolved->event_index);
    if (layouts->request.wants_only_splits) {
        amount_add_sample(&layout->heat.amount, resolved);
    } else {
        layout_add_heat(layout, resolved, &place, NULL);
        count_holder(layout, resolved);
        struct type_place outer = known_types_outer_place(&layouts->types, at, width);
        if (outer.type)
            layout_add_heat(layout_of(layouts, outer.type, resolved->event_index), resolved, &outer,
                            place.type);
        grouping_add_with_key(layouts->members, resolved, member_key(place.type, place.member));
    }
    layout->missed_cost += misses_of_sample(resolved->sample, resolved->cost).missed_cost;
    count_object(&layout->instances, resolved, &place);
    if (!layouts->request.wants_only_splits || layout->instances.samples_in_arrays)
        type_users_add(&layout->users, resolved, &place);
}

static bool may_want_split(const struct layouts *layouts, const struct layout *layout)
{
    return layout->missed_cost > layouts->costs.items[layout->event_index] / SMALLEST_PART &&
           instance_stats_is_in_arrays(&layout->instances) && !layout->type->shape.is_from_library;
}

void layouts_end_recording(struct layouts *layouts, const struct ended_recording *recording)
{
    TABLE_FOR(struct listed_layout, listed, &layouts->all) {
        struct layout *layout = listed->layout;
        if (layouts->request.wants_only_splits && !may_want_split(layouts, layout))
            type_users_forget_recording(&layout->users);
        else
            type_users_end_recording(&layout->users, layout->type->shape.size, &layouts->types,
                                     &layouts->code, recording->functions);
    }
    sampled_code_clear(&layouts->code);
    known_types_end_recording(&layouts->types, recording->catalog);
}

static struct error *add_sample(void *context, struct resolved_sample *resolved)
{
    layouts_add(context, resolved);
    return NULL;
}

static void end_recording(void *context, const struct ended_recording *recording)
{
    layouts_end_recording(context, recording);
}

struct sample_sink layouts_sink(struct layouts *layouts)
{
    return (struct sample_sink){add_sample, layouts, .end_recording = end_recording};
}

static int by_event_then_cost(const void *left, const void *right)
{
    const struct layout *a = *(struct layout *const *)left, *b = *(struct layout *const *)right;
    if (a->event_index != b->event_index)
        return COMPARE(a->event_index, b->event_index);
    if (a->heat.amount.cost != b->heat.amount.cost)
        return COMPARE(b->heat.amount.cost, a->heat.amount.cost);
    return COMPARE(a->type->number, b->type->number);
}

static bool is_notable(const struct layout *layout, const struct overview *overview)
{
    return layout->heat.amount.samples &&
           layout->heat.amount.cost >=
               overview->events.items[layout->event_index].kept.cost / SMALLEST_PART;
}

static void choose_costliest(struct layouts *layouts, const struct overview *overview)
{
    TABLE_FOR(struct listed_layout, listed, &layouts->all) {
        if (listed->layout->heat.amount.samples)
            vec_push(&layouts->shown, listed->layout);
    }
    vec_sort(&layouts->shown, by_event_then_cost);
    size_t kept = 0, rank = 0, top = layouts->request.top;
    VEC_FOR(layout, &layouts->shown) {
        if (kept && (*layout)->event_index != layouts->shown.items[kept - 1]->event_index)
            rank = 0;
        if (top ? rank < top : !rank || (rank < FEW_TYPES && is_notable(*layout, overview)))
            layouts->shown.items[kept++] = *layout;
        rank++;
    }
    layouts->shown.count = kept;
}

/* Having samples counts for more than having the full name. */
static int likelihood(const struct known_type *type)
{
    return (type->samples ? MATCH_FULL : 0) + (int)type->match;
}

static int by_likelihood(const void *left, const void *right)
{
    const struct known_type *a = *(const struct known_type *const *)left;
    const struct known_type *b = *(const struct known_type *const *)right;
    if (likelihood(a) != likelihood(b))
        return likelihood(b) - likelihood(a);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->number, b->number);
}

static const struct known_type *choose_candidate(struct layouts *layouts)
{
    VEC_FOR(type, &layouts->types.all)
        vec_push(&layouts->candidates, *type);
    vec_sort(&layouts->candidates, by_likelihood);
    const struct known_type **all = layouts->candidates.items;
    size_t count = layouts->candidates.count, nth = layouts->request.nth;
    if (nth)
        return nth <= count ? all[nth - 1] : NULL;
    return count == 1 || (count && likelihood(all[0]) > likelihood(all[1])) ? all[0] : NULL;
}

static void choose_named(struct layouts *layouts, const struct overview *overview)
{
    const struct known_type *type = choose_candidate(layouts);
    for (uint32_t i = 0; type && i < overview->events.count; i++) {
        if (overview->events.items[i].all.samples)
            vec_push(&layouts->shown, layout_of(layouts, type, i));
    }
    if (type && !layouts->shown.count)
        vec_push(&layouts->shown, layout_of(layouts, type, NO_LAYOUT_EVENT));
}

/* Page faults tell where memory is first touched, not which lines are fetched. */
static bool deserves_advice(const struct layout *layout, const struct overview *overview)
{
    return is_notable(layout, overview) &&
           !overview->events.items[layout->event_index].source->samples_first_touches;
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct holder_cost *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : strcmp(a->key, b->key);
}

static void choose_holders(struct layout *layout)
{
    TABLE_FOR(struct holder_cost, holder, &layout->holder_costs) {
        if (holder->cost >= layout->heat.amount.cost / SMALLEST_PART_FOR_HOLDER)
            vec_push(&layout->holders, *holder);
    }
    vec_sort(&layout->holders, by_falling_cost);
    layout->holders.count = MIN(layout->holders.count, FEW_HOLDERS);
}

void layouts_finish(struct layouts *layouts, const struct overview *overview)
{
    if (layouts->request.type)
        choose_named(layouts, overview);
    else
        choose_costliest(layouts, overview);
    VEC_FOR(shown, &layouts->shown) {
        struct layout *layout = *shown;
        layout_make_rows(layout);
        choose_holders(layout);
        VEC_FOR(row, &layout->rows) {
            if (row->own.amount.samples)
                row->behaviour = grouping_row_with_key(layouts->members, layout->event_index,
                                                       member_key(layout->type, row->slot.path));
        }
        if (deserves_advice(layout, overview))
            layout->advice =
                layout_advice_make(&layout->type->shape, &layout->users, &layout->instances);
    }
}
