/* Follows a pointer that a call has just made on, to where it is kept. */
#include "flow/frame_slots.h"
#include "resolve/holders/search.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/type_flow.h"

#define MAX_STORES_TRIED 12

/* Of the places that a new pointer goes to, keeps the best. */
static void keep_best(struct holder_set *best, struct holder_set other)
{
    enum holder_rank rank = holder_set_rank(&other);
    if (rank > holder_set_rank(best))
        *best = other;
    else if (rank == holder_set_rank(best))
        holder_set_add(best, &other);
}

struct holder_set from_return(struct search *search, const struct activation *in, struct lead lead)
{
    struct activation caller;
    if (in->caller || !activate_caller(search->chain, in, &caller))
        return NO_HOLDER;
    uint32_t call = caller.call;
    return from_uses(search, &caller,
                     lead_from(lead, call_block_value(caller.point.function, call), call));
}

static struct holder_set from_destination(struct search *search, const struct activation *in,
                                          struct lead lead, const struct value_use *store)
{
    const struct typed_function *function = in->point.function;
    struct load_step load = {.distance = distance_plus(lead.base.distance, -store->offset),
                             .is_stored = true,
                             .next = lead.loads,
                             in,
                             store->instruction};
    struct base_offset address = {store->address, {.offset = store->address_offset}};
    if (!store->address_offset &&
        frame_offset_of_value(function->flow, store->address) == NO_OFFSET)
        load.place = type_flow_of_value(function, store->address, store->instruction);
    return follow(search, in, (struct lead){address, store->instruction, &load});
}

static struct holder_set from_declaration(struct search *search, const struct activation *in,
                                          struct lead lead, const struct value_uses *uses)
{
    const struct value *value = &flow_of(in)->values.items[lead.base.value];
    struct declaration local = {in->point.function->vars, NULL};
    if (value->kind == VALUE_CALL && !in->has_returned)
        local.variable = variable_initialised_by(search->namer, &in->point, value->instruction);
    if (!local.variable)
        return NO_HOLDER;
    if (local.variable->type->kind != DWARFVARS_POINTER)
        return lead.loads ? NO_HOLDER : holder_set_of(holder_of_container(search->namer, local));
    struct load_step load = {.distance = lead.base.distance, .next = lead.loads};
    return from_path(search,
                     (struct holder_path){local, .loads = &load,
                                          .origin = origin_of(local.variable, uses->is_freed)});
}

/* In a loop, the first variable gets one block after another. One that is declared before it may
 * keep them all, as the head of a list does. */
static struct holder_set from_first_variable(struct search *search, const struct activation *in,
                                             struct lead lead, const struct value_uses *uses)
{
    struct holder_set first = NO_HOLDER;
    size_t count = uses->copies.count + (uses->is_in_loop && !lead.loads ? uses->insides.count : 0);
    for (size_t i = 0; i < count && (!first.count || uses->is_in_loop); i++) {
        uint32_t value = i < uses->copies.count ? uses->copies.items[i]
                                                : uses->insides.items[i - uses->copies.count];
        struct holder_set set = from_variables(search, in, lead_from(lead, value, lead.use), uses);
        bool outlasts = set.count && first.count && !uses->is_freed &&
                        set.all->function == first.all->function &&
                        set.all->line < first.all->line && set.all->rank >= first.all->rank;
        if (!first.count || outlasts)
            first = set;
    }
    first.all->is_freed =
        uses->is_freed && !uses->is_in_loop && !lead.loads && first.all->rank == RANK_LOCAL;
    return first.count ? first : from_declaration(search, in, lead, uses);
}

const struct dwarfvars_function *function_of(const struct activation *in)
{
    struct dwarfvars *vars = in->point.function->vars;
    return vars ? real_function_at(vars, instruction_of(in, 0)->address) : NULL;
}

static bool returns_pointer(const struct activation *in)
{
    const struct dwarfvars_function *function = function_of(in);
    const struct dwarfvars_type *result =
        function ? dwarfvars_function_result(in->point.function->vars, function) : NULL;
    return result && result->kind == DWARFVARS_POINTER;
}

struct holder_set from_uses(struct search *search, const struct activation *in, struct lead lead)
{
    if (!open_question(search, (struct open_question){flow_of(in), OPEN_USES, lead.base.value,
                                                      .activation = in->id}))
        return DEAD_END;
    struct value_uses uses =
        value_uses_find(search->chain->uses, in->point.function, lead.base.value);
    /* What a function returns it frees only on failure, as gcc -O0 does after every `new`. */
    uses.is_freed &= !(uses.is_returned && returns_pointer(in));
    struct holder_set variable = from_first_variable(search, in, lead, &uses), stored = NO_HOLDER;
    for (size_t i = 0; i < MIN(uses.stores.count, MAX_STORES_TRIED); i++) {
        struct holder_set place = from_destination(search, in, lead, &uses.stores.items[i]);
        bool is_other_pointer = variable.count && place.all->function == variable.all->function &&
                                place.all->rank <= RANK_LOCAL && !place.all->member &&
                                !strchr(place.count ? place.all->text : "", '[');
        if (!is_other_pointer && !holder_borrows(place.all, variable.all))
            keep_best(&stored, place);
    }
    /* What a function calls its result says nothing of whose it is. */
    if (uses.is_returned && holder_set_rank(&variable) <= RANK_PASSING && returns_pointer(in))
        variable = NO_HOLDER;
    struct holder_set best = prefer_source(stored, variable);
    if (uses.is_returned && holder_set_rank(&best) < RANK_OWNER) {
        lead.base.distance = distance_plus(lead.base.distance, -uses.returned_offset);
        struct holder_set outer = from_return(search, in, lead);
        if (holder_set_rank(&outer) >= holder_set_rank(&best) ||
            (outer.count && holder_set_rank(&stored) < RANK_MEMBER_OF_ALIAS))
            best = outer;
    }
    return close_question(search, best);
}
