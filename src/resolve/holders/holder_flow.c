#include "resolve/holders/holder_flow.h"

#include "flow/call_clobbers.h"
#include "flow/frame_slots.h"
#include "flow/overwrites.h"
#include "resolve/holders/go_library.h"
#include "resolve/holders/search.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/type_flow.h"

#define MAX_STEPS 1500
#define MAX_LOADS 8
#define MAX_CALLEE_DEPTH 8

/* Loads */

static unsigned count_loads(const struct load_step *load)
{
    unsigned count = 0;
    for (; load; load = load->next)
        count++;
    return count;
}

static struct holder_set from_load(struct search *search, const struct activation *in,
                                   struct lead lead)
{
    const struct typed_function *function = in->point.function;
    const struct value *value = &function->flow->values.items[lead.base.value];
    if (value->width != POINTER_BYTES || count_loads(lead.loads) == MAX_LOADS)
        return NO_HOLDER;
    struct load_step load = {
        .distance = lead.base.distance, .next = lead.loads, in, value->instruction};
    if (frame_offset_of_value(function->flow, value->a) == NO_OFFSET) {
        enum overwrite overwrite = overwrite_of_load(function->flow, lead.base.value);
        load.place = type_flow_of_value(function, value->a, value->instruction);
        load.is_overwritten = overwrite != NOT_OVERWRITTEN;
        load.is_advanced = overwrite == ADVANCED;
    }
    return follow(search, in, (struct lead){{.value = value->a}, value->instruction, &load});
}

/* Calls */

/* A function that returns untyped memory may be an allocator, whose own pointers are no holders. */
static bool may_allocate(const struct activation *callee)
{
    const struct dwarfvars_function *function = function_of(callee);
    return !function || go_is_runtime(callee->point.code) ||
           frame_role_of(callee->point.code, function, &(struct wrapper_globs){0}) == ROLE_WRAPPER;
}

static struct holder_set from_callee(struct search *search, const struct activation *in,
                                     struct lead lead, uint32_t call)
{
    struct activation caller = *in, callee;
    caller.call = call;
    if (in->depth == MAX_CALLEE_DEPTH || !activate_callee(search->chain, &caller, &callee) ||
        may_allocate(&callee))
        return NO_HOLDER;
    callee.has_returned = true;
    const struct flow_graph *graph = flow_of(&callee)->graph;
    struct holder_set merged = DEAD_END;
    for (uint32_t i = 0; i < graph->instructions.count && !has_failed(&merged); i++) {
        const struct instruction *exit = instruction_of(&callee, i);
        callee.point.instruction = callee.call = i;
        if (exit->flow == FLOW_RETURN)
            merge_way(&merged,
                      follow(search, &callee,
                             lead_from(lead, value_before(&callee, i, graph->arch->result), i)));
        else if (exit->flow == FLOW_JUMP && flow_graph_find(graph, exit->target) == NOT_FOUND)
            merge_way(&merged, from_callee(search, &callee, lead, i));
        else if (exit->flow == FLOW_INDIRECT_JUMP && exit->access_count &&
                 exit->accesses[0].at.is_in_image)
            return NO_HOLDER;
    }
    return merged;
}

static bool stays_in_container(const struct typed_function *function, uint32_t call)
{
    static const char *const names[] = {"_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base",
                                        "_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base",
                                        "_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base",
                                        "_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (call_goes_to(function, call, names[i]))
            return true;
    }
    return call_returns_first_argument(function, call);
}

static struct holder_set from_go_map(struct search *search, const struct activation *in,
                                     struct map_argument map)
{
    return map.value ? follow(search, in, (struct lead){{.value = map.value}, map.call, NULL})
                     : NO_HOLDER;
}

static struct holder_set from_call(struct search *search, const struct activation *in,
                                   struct lead lead)
{
    const struct value *call = &flow_of(in)->values.items[lead.base.value];
    /* A map holds its values and what they point to, but not all that can be reached from them. */
    struct map_argument map = go_map_of_call(in->point.function, call->instruction);
    if (map.value)
        return lead.loads && lead.loads->next ? NO_HOLDER : from_go_map(search, in, map);
    if (stays_in_container(in->point.function, call->instruction))
        return follow(search, in, lead_from(lead, call->a, call->instruction));
    struct holder_set returned = from_callee(search, in, lead, call->instruction);
    return !has_failed(&returned) ? returned : from_uses(search, in, lead);
}

/* gcc keeps a value in a register that the ABI lets a call change, if it sees that it does not. */
static struct holder_set from_before_call(struct search *search, const struct activation *in,
                                          struct lead lead)
{
    const struct dataflow *flow = flow_of(in);
    uint32_t index = flow->values.items[lead.base.value].instruction;
    if (lead.base.value == NO_VALUE || index >= flow->graph->instructions.count ||
        instruction_of(in, index)->flow != FLOW_CALL)
        return NO_HOLDER;
    uint64_t clobbers = call_clobbers_of(in->point.function->binary, instruction_of(in, index));
    OWNED_MEMORY uint32_t *after = dataflow_state(flow, index, true);
    for (uint32_t reg = 0; reg < flow->memory_location; reg++) {
        if (after[reg] == lead.base.value && !(clobbers & REGISTER_BIT(reg)))
            return follow(search, in, lead_from(lead, value_before(in, index, reg), lead.use));
    }
    return NO_HOLDER;
}

/* Sums and phis */

static bool is_same_set(const struct holder_set *a, const struct holder_set *b)
{
    return a->count == 1 && b->count == 1 && a->all[0].text == b->all[0].text;
}

/* Compilers reach a second array as `a + (b - a)`. */
static bool is_taken_away(struct search *search, const struct activation *in, struct lead other,
                          const struct holder_set *set)
{
    const struct value *difference = &flow_of(in)->values.items[other.base.value];
    if (!set->count || difference->kind != VALUE_OPERATION ||
        difference->operation != OPERATION_SUBTRACT)
        return false;
    struct holder_set taken = follow(search, in, lead_from(other, difference->b, other.use));
    return is_same_set(&taken, set);
}

/* The code does not show which operand is the pointer. The other is a number, and has no holder. */
static struct holder_set from_sum(struct search *search, const struct activation *in,
                                  struct lead lead, const struct base_offset bases[2])
{
    struct lead leads[] = {{bases[0], lead.use, lead.loads}, {bases[1], lead.use, lead.loads}};
    struct holder_set sets[] = {follow(search, in, leads[0]), follow(search, in, leads[1])};
    for (unsigned i = 0; i < 2; i++) {
        if (is_taken_away(search, in, leads[!i], &sets[i]))
            return sets[!i].count ? sets[!i] : NO_HOLDER;
    }
    if (sets[0].count && sets[1].count)
        return is_same_set(&sets[0], &sets[1]) ? sets[0] : NO_HOLDER;
    if (sets[0].count || sets[1].count)
        return sets[!sets[0].count];
    return sets[0].is_dead_end || sets[1].is_dead_end ? DEAD_END : NO_HOLDER;
}

static struct holder_set from_phi(struct search *search, const struct activation *in,
                                  struct lead lead)
{
    struct phi_web web;
    if (!phi_web_trace(&web, flow_of(in), lead.base.value))
        return NO_HOLDER;
    unsigned open_count = search->open_count;
    struct holder_set merged = DEAD_END;
    if (!open_question(search, (struct open_question){flow_of(in), OPEN_VALUE, lead.base.value,
                                                      .activation = in->id}))
        return merged;
    for (const struct web_value *at = web.values + 1;
         at < web.values + web.count && !has_failed(&merged); at++) {
        /* A block that only an exception enters has unknown values. */
        if (!at->is_source || at->value == NO_VALUE)
            continue;
        struct lead way = lead_from(lead, at->value, at->used_at);
        way.base.distance = distance_plus(way.base.distance, at->offset);
        distance_add(&way.base.distance, &web.steps);
        merge_way(&merged, follow(search, in, way));
    }
    search->open_count = open_count;
    return merged;
}

/* What a value is by its own nature. */
static struct holder_set from_source(struct search *search, const struct activation *in,
                                     struct lead lead)
{
    const struct dataflow *flow = flow_of(in);
    const struct value *value = &flow->values.items[lead.base.value];
    struct base_offset bases[2] = {lead.base};
    struct declaration global = type_flow_global(in->point.function, bases);
    if (global.variable && code_is_in_runtime(in->point.code))
        return NO_HOLDER;
    if (global.variable)
        return from_path(search,
                         (struct holder_path){global, bases->distance, lead.loads, RANK_OWNER});
    switch (value->kind) {
    case VALUE_CONSTANT:
    case VALUE_IN_IMAGE:
        return lead.loads && value->constant ? NO_HOLDER : DEAD_END;
    case VALUE_LOAD:
        return from_load(search, in, lead);
    case VALUE_CALL:
        return from_call(search, in, lead);
    case VALUE_UNKNOWN:
        return from_before_call(search, in, lead);
    case VALUE_PHI:
        return from_phi(search, in, lead);
    case VALUE_ENTRY:
        if (value->constant < flow->memory_location)
            return from_argument(search, in, lead, (uint32_t)value->constant);
        if (value->constant < flow->first_slot_location)
            return NO_HOLDER;
        return from_stack_argument(
            search, in, flow->frame.slots.items[value->constant - flow->first_slot_location].offset,
            &(struct load_step){.distance = lead.base.distance, .next = lead.loads});
    case VALUE_OPERATION:
        break;
    default:
        return NO_HOLDER;
    }
    if (value->operation == OPERATION_SELECT)
        return from_phi(search, in, lead);
    /* A pointer is aligned, or loses a tag. */
    const struct value *mask = &flow->values.items[value->b];
    if (value->operation == OPERATION_AND && mask->kind == VALUE_CONSTANT && mask->constant < 0)
        return follow(search, in, lead_from(lead, value->a, lead.use));
    unsigned count = bases_of_sum(flow, lead.base, bases);
    if (count == 2)
        return from_sum(search, in, lead, bases);
    return count ? follow(search, in, (struct lead){bases[0], lead.use, lead.loads}) : NO_HOLDER;
}

struct holder_set follow(struct search *search, const struct activation *in, struct lead lead)
{
    if (search->depth == MAX_SEARCH_DEPTH || search->steps++ >= MAX_STEPS)
        return NO_HOLDER;
    search->depth++;
    int32_t offset = frame_offset_of_value(flow_of(in), lead.base.value);
    struct holder_set set =
        offset != NO_OFFSET ? from_frame(search, in, offset, lead) : from_source(search, in, lead);
    search->depth--;
    if (offset != NO_OFFSET || set.is_dead_end)
        return set;
    return prefer_source(set, from_variables(search, in, lead, NULL));
}

static struct holder_set from_access(struct search *search, const struct activation *in,
                                     enum access_op op)
{
    const struct instruction *instruction = instruction_of(in, in->call);
    for (unsigned i = 0; i < instruction->access_count; i++) {
        if (op ? instruction->accesses[i].op & op : instruction->access_count == 1)
            return follow(
                search, in,
                (struct lead){{.value = flow_of(in)->addresses[in->call][i]}, in->call, NULL});
    }
    return NO_HOLDER;
}

/* A library's container makes the nodes that its methods allocate, however it links them in. */
static struct holder_set from_container_method(struct search *search)
{
    struct holder_set found = NO_HOLDER;
    struct activation in;
    bool is_users = false;
    for (size_t i = 0; !is_users && activate(search->chain, i, &in); i++) {
        const struct seed *self = container_at_work(search->namer, &in.point, &is_users);
        if (!self)
            continue;
        struct load_step load = {{self->pointee.vars, self->pointee.type, .offset = 0},
                                 .is_in_container = true,
                                 .in = &in,
                                 in.call};
        search->steps = 0;
        struct holder_set set =
            follow(search, &in,
                   (struct lead){
                       {(uint32_t)self->value, {.offset = -self->pointee.offset}}, in.call, &load});
        found = set.count ? set : found;
    }
    return found;
}

struct holder_set holder_flow_of_access(struct holder_namer *namer, struct call_chain *chain,
                                        enum access_op op)
{
    struct search search = {.namer = namer, .chain = chain};
    struct activation in;
    size_t outside = 0;
    while (outside < chain->count && go_implements_maps(chain->codes[outside]))
        outside++;
    /* Go's callers are in its own binary, so that without DWARF there no search finds a name. */
    if (!activate(chain, outside, &in) ||
        (flow_of(&in)->graph->arch->is_go && !in.point.function->vars))
        return NO_HOLDER;
    return outside ? from_go_map(&search, &in, go_map_of_call(in.point.function, in.call))
                   : from_access(&search, &in, op);
}

struct holder_set holder_flow_of_result(struct holder_namer *namer, struct call_chain *chain)
{
    struct search search = {.namer = namer, .chain = chain};
    struct activation in;
    struct holder_set set = NO_HOLDER;
    if (activate(chain, 0, &in) && instruction_of(&in, in.call)->flow == FLOW_CALL) {
        struct lead lead = {{.value = call_block_value(in.point.function, in.call)}, in.call, NULL};
        set = call_reports_result(in.point.function, in.call) ? from_return(&search, &in, lead)
                                                              : from_uses(&search, &in, lead);
    }
    return set.count ? set : from_container_method(&search);
}
