#include "resolve/types/result_uses.h"

#include "base/number.h"
#include "flow/offsets.h"
#include "flow/stored_words.h"
#include "resolve/folded_calls.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/array_new.h"
#include "resolve/types/landing_pads.h"
#include "resolve/types/type_flow.h"

#define NOT_DERIVED INT64_MIN
/* Beyond this a constant leads to a member or an end, not past a header. */
#define MAX_HEADER_BYTES 4096
/* In a larger function, any jump back is taken to close a loop. */
#define MAX_BLOCKS_WALKED 1024
#define PHI_PASSES 2

struct tracker {
    struct typed_functions *functions;
    const struct typed_function *function;
    uint32_t call;
    int64_t *offsets;        /* by value: how far beyond the result it is */
    bool *is_inside;         /* by value: it is the result plus anything, a variable included */
    const uint32_t *sources; /* by value: see slot_sources_find() */
    struct result_uses *uses;
};

static int64_t offset_of_phi(const struct tracker *tracker, const struct value *phi)
{
    const struct dataflow *flow = tracker->function->flow;
    for (uint32_t i = 0; i < phi->b; i++) {
        int64_t offset = tracker->offsets[flow->phi_operands.items[phi->a + i]];
        if (offset != NOT_DERIVED)
            return offset;
    }
    return NOT_DERIVED;
}

/* Compilers rely on this, so that a block goes on through memset() as that call's result. */
bool call_returns_first_argument(const struct typed_function *function, uint32_t call)
{
    static const char *const names[] = {"memset",  "memcpy",       "memmove",     "strcpy",
                                        "strncpy", "__memset_chk", "__memcpy_chk"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (call_goes_to(function, call, names[i]))
            return true;
    }
    return false;
}

static int64_t offset_of_value(const struct tracker *tracker, const struct value *value)
{
    if (value->kind == VALUE_PHI)
        return offset_of_phi(tracker, value);
    if (value->kind == VALUE_CALL && tracker->offsets[value->a] != NOT_DERIVED &&
        call_returns_first_argument(tracker->function, value->instruction))
        return tracker->offsets[value->a];
    if (value->kind != VALUE_OPERATION)
        return NOT_DERIVED;
    int64_t a = tracker->offsets[value->a];
    if (value->operation == OPERATION_SELECT)
        return a != NOT_DERIVED ? a : tracker->offsets[value->b];
    const struct value *other = &tracker->function->flow->values.items[value->b];
    if (a == NOT_DERIVED || other->kind != VALUE_CONSTANT ||
        magnitude(other->constant) > MAX_HEADER_BYTES)
        return NOT_DERIVED;
    if (value->operation == OPERATION_ADD)
        return a + other->constant;
    return value->operation == OPERATION_SUBTRACT ? a - other->constant : NOT_DERIVED;
}

static bool leads_inside(const struct tracker *tracker, const struct value *value)
{
    const struct dataflow *flow = tracker->function->flow;
    const bool *is_inside = tracker->is_inside;
    for (uint32_t i = 0; value->kind == VALUE_PHI && i < value->b; i++) {
        if (is_inside[flow->phi_operands.items[value->a + i]])
            return true;
    }
    if (value->kind != VALUE_OPERATION)
        return false;
    if (value->operation == OPERATION_ADD || value->operation == OPERATION_SELECT)
        return is_inside[value->a] || is_inside[value->b];
    return (value->operation == OPERATION_SUBTRACT || value->operation == OPERATION_AND) &&
           is_inside[value->a] && !is_inside[value->b];
}

static void mark_derived_values(const struct tracker *tracker, uint32_t result)
{
    const struct dataflow *flow = tracker->function->flow;
    for (uint32_t i = 0; i < flow->values.count; i++)
        tracker->offsets[i] = i == result ? 0 : NOT_DERIVED;
    bool has_changed = true;
    for (unsigned pass = 0; pass < PHI_PASSES && has_changed; pass++) {
        has_changed = false;
        for (uint32_t i = 0; i < flow->values.count; i++) {
            uint32_t source = tracker->sources[i];
            bool was_derived = tracker->offsets[i] != NOT_DERIVED,
                 was_inside = tracker->is_inside[i];
            if (tracker->offsets[i] == NOT_DERIVED)
                tracker->offsets[i] = source ? tracker->offsets[source]
                                             : offset_of_value(tracker, &flow->values.items[i]);
            tracker->is_inside[i] = tracker->offsets[i] != NOT_DERIVED ||
                                    tracker->is_inside[source] ||
                                    leads_inside(tracker, &flow->values.items[i]);
            has_changed |= was_derived != (tracker->offsets[i] != NOT_DERIVED) ||
                           was_inside != tracker->is_inside[i];
        }
    }
}

/* The candidate's own first byte, as a place in the other. */
static bool holds_start_of(struct pointee outer, struct pointee inner)
{
    outer.offset = wrapping_sum(outer.offset, -(uint64_t)inner.offset);
    inner.offset = 0;
    outer.is_array = false;
    outer = pointee_normalized(outer);
    return outer.type && pointee_encloses(&outer, &inner);
}

void result_uses_add_candidate(struct result_uses *uses, struct pointee candidate)
{
    const struct pointee *best = &uses->pointee;
    if (!candidate.type || !candidate.type->size || type_is_generic(candidate.type) ||
        candidate.offset > 0 || candidate.stride ||
        (candidate.offset && !type_is_aggregate(candidate.type)))
        return;
    if (best->type && holds_start_of(*best, candidate))
        return;
    if (!best->type || holds_start_of(candidate, *best) ||
        (type_is_aggregate(candidate.type) && !type_is_aggregate(best->type)) ||
        candidate.offset > best->offset) {
        uses->pointee = candidate;
        uses->is_contradicted = false;
    } else if (candidate.offset == best->offset &&
               type_is_aggregate(candidate.type) == type_is_aggregate(best->type)) {
        uses->is_contradicted = true;
    }
}

static void add_candidate_of(const struct tracker *tracker, uint32_t value,
                             struct pointee candidate)
{
    candidate.offset = wrapping_sum(candidate.offset, -(uint64_t)tracker->offsets[value]);
    tracker->uses->is_carved |= candidate.type && candidate.type->size &&
                                type_is_generic(candidate.type) && !candidate.offset;
    result_uses_add_candidate(tracker->uses, candidate);
}

static bool is_derived(const struct tracker *tracker, uint32_t value)
{
    return tracker->offsets[value] != NOT_DERIVED;
}

static void note_keeper(const struct tracker *tracker, struct pointee object)
{
    if (object.type && type_is_aggregate(object.type) && !tracker->uses->keeper.object.type)
        tracker->uses->keeper.object = object;
}

/* `offset` is where in the access the value goes. */
static void note_store(const struct tracker *tracker, uint32_t index, uint32_t value,
                       unsigned offset)
{
    const struct typed_function *function = tracker->function;
    const struct instruction *instruction = &function->flow->graph->instructions.items[index];
    if (frame_offset_of(function->flow->graph->arch, function->flow->frame.before[index],
                        &instruction->accesses[0].at) != NO_OFFSET)
        return;
    struct pointee to = type_flow_of_access(function, instruction->address, OP_STORE);
    to.offset = wrapping_sum(to.offset, offset);
    struct pointee candidate = pointee_loaded(offset ? pointee_normalized(to) : to);
    bool is_plain = !candidate.type || type_is_generic(candidate.type);
    tracker->uses->is_kept |= is_plain;
    const struct value *place = &function->flow->values.items[function->flow->addresses[index][0]];
    if (is_plain && !to.stride)
        note_keeper(tracker, to);
    if (is_plain && to.is_from_symbol && !tracker->uses->keeper.address &&
        (place->kind == VALUE_IN_IMAGE || place->kind == VALUE_CONSTANT))
        tracker->uses->keeper.address = (uint64_t)place->constant;
    /* A pointer into the block may be its end, or the next free place. */
    if (tracker->offsets[value] &&
        !array_new_has_cookie(function, tracker->call, &candidate, tracker->offsets[value])) {
        tracker->uses->is_cut |= is_plain && to.type;
        return;
    }
    add_candidate_of(tracker, value, candidate);
    tracker->uses->is_linked |= !is_plain && pointee_has_same_type(&to, &candidate);
}

/* As in `chunk->next = arena->chunks`. */
static void note_link(const struct tracker *tracker, uint32_t index, uint32_t value)
{
    const struct typed_function *function = tracker->function;
    uint32_t address = function->flow->addresses[index][0];
    if (!is_derived(tracker, address) || function->flow->values.items[value].kind == VALUE_CONSTANT)
        return;
    struct pointee to = type_flow_of_value(function, address, index), next = pointee_loaded(to);
    tracker->uses->is_linked |=
        next.type && to.offset == tracker->offsets[address] && pointee_has_same_type(&to, &next);
}

/* The callee's own variables tell, even where the compiler changed its parameters. */
static struct pointee parameter_of(const struct instruction *call,
                                   const struct typed_function *callee, unsigned argument)
{
    const struct fold *fold = binary_fold_at(callee->binary, call->target);
    struct folded_place caller = {.code = {callee->binary, call->address + call->length - 1}};
    const struct fold_member *member = fold ? fold_member_called(fold, &caller) : NULL;
    if (!fold || (member && member->is_described)) {
        OWNED_MEMORY uint32_t *entry = dataflow_state(callee->flow, 0, false);
        return type_flow_of_value(callee, entry[callee->flow->graph->arch->arguments[argument]], 0);
    }
    return member && argument < MAX_TYPED_ARGUMENTS
               ? argument_types_of_twin(callee, member->function).pointees[argument]
               : NO_POINTEE;
}

static void note_call(const struct tracker *tracker, const struct instruction *call,
                      const uint32_t *state)
{
    uint64_t target = call->target;
    const struct arch *arch = tracker->function->flow->graph->arch;
    for (unsigned i = 0; target && i < arch->argument_count; i++) {
        uint8_t reg = arch->arguments[i];
        if (!is_derived(tracker, state[reg]))
            continue;
        const struct typed_function *callee =
            typed_functions_find(tracker->functions, tracker->function->binary, target);
        if (!callee || flow_graph_find(callee->flow->graph, target) != 0)
            return;
        add_candidate_of(tracker, state[reg], parameter_of(call, callee, i));
    }
}

static void note_return(const struct tracker *tracker, uint64_t address, uint32_t value)
{
    struct dwarfvars *vars = tracker->function->vars;
    const struct dwarfvars_function *self = vars ? real_function_at(vars, address) : NULL;
    const struct dwarfvars_type *result = self ? dwarfvars_function_result(vars, self) : NULL;
    /* Otherwise the register only happens to hold it still. */
    if (self && (!result || result->kind != DWARFVARS_POINTER))
        return;
    add_candidate_of(tracker, value, pointee_of_pointer(vars, result));
    tracker->uses->is_returned = true;
    tracker->uses->returned_offset = tracker->offsets[value];
}

static void follow_block(const struct tracker *tracker, const struct block *block)
{
    const struct dataflow *flow = tracker->function->flow;
    const struct arch *arch = flow->graph->arch;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &flow->graph->instructions.items[i];
        for (unsigned j = 0; j < instruction->effect_count; j++) {
            uint32_t stored = dataflow_stored_value(&instruction->effects[j], state);
            if (tracker->is_inside[stored])
                note_store(tracker, i, stored, instruction->effects[j].offset);
            else if (stored)
                note_link(tracker, i, stored);
        }
        uint32_t result = state[arch->result], argument = state[arch->arguments[0]];
        bool is_jump = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_INDIRECT_JUMP;
        if (instruction->flow == FLOW_CALL)
            note_call(tracker, instruction, state);
        else if (instruction->flow == FLOW_RETURN && is_derived(tracker, result))
            note_return(tracker, instruction->address, result);
        else if (is_jump && is_derived(tracker, argument) &&
                 call_returns_first_argument(tracker->function, i))
            note_return(tracker, instruction->address, argument);
        dataflow_step(flow, i, state);
    }
}

/* How far the value is from the first object's start, if that is a constant; else 0. */
static uint64_t distance_from_first(const struct tracker *tracker, uint32_t value)
{
    struct base_offset bases[2];
    value = tracker->sources[value] ? tracker->sources[value] : value;
    if (bases_of_sum(tracker->function->flow, (struct base_offset){.value = value}, bases) != 1 ||
        !is_derived(tracker, bases[0].value) || bases[0].distance.scale_count)
        return 0;
    uint64_t base =
        (uint64_t)tracker->offsets[bases[0].value] + (uint64_t)tracker->uses->pointee.offset;
    return (uint64_t)MAX(wrapping_sum(bases[0].distance.offset, base), 0);
}

/* As in `memset(header + 1, ...)`. */
static uint64_t nearest_argument_behind_first(const struct tracker *tracker)
{
    const struct dataflow *flow = tracker->function->flow;
    const struct arch *arch = flow->graph->arch;
    uint64_t nearest = 0;
    for (uint32_t i = 0; i < flow->graph->instructions.count; i++) {
        if (flow->graph->instructions.items[i].flow != FLOW_CALL)
            continue;
        OWNED_MEMORY uint32_t *state = dataflow_state(flow, i, false);
        for (unsigned j = 0; j < arch->argument_count; j++) {
            uint64_t distance = distance_from_first(tracker, state[arch->arguments[j]]);
            if (distance >= tracker->uses->pointee.type->size && (!nearest || distance < nearest))
                nearest = distance;
        }
    }
    return nearest;
}

static bool has_other_type(const struct tracker *tracker)
{
    const struct pointee *first = &tracker->uses->pointee;
    VEC_FOR(seed, &tracker->function->seeds) {
        const struct pointee *other = &seed->pointee;
        if (tracker->is_inside[seed->value] && tracker->offsets[seed->value] &&
            type_is_aggregate(other->type) && !pointee_has_part(first, other) &&
            !pointee_has_part(other, first))
            return true;
    }
    return false;
}

/* The pool's own bookkeeping says nothing of the block. */
static struct result_uses without_pool(struct result_uses uses, bool is_result)
{
    if (is_result)
        return (struct result_uses){.is_returned = true, .returned_offset = uses.returned_offset};
    return (struct result_uses){uses.pointee, uses.is_contradicted, uses.is_returned,
                                uses.returned_offset, .later_part = uses.later_part};
}

struct result_uses result_uses_find(struct typed_functions *functions,
                                    const struct typed_function *function, uint32_t call)
{
    const struct dataflow *flow = function->flow;
    struct result_uses uses = {0};
    OWNED_MEMORY int64_t *offsets = allocate(flow->values.count, sizeof *offsets);
    OWNED_MEMORY bool *is_inside = allocate(flow->values.count, sizeof *is_inside);
    const uint32_t *sources = typed_function_slot_sources(function);
    struct tracker tracker = {functions, function, call, offsets, is_inside, sources, &uses};
    mark_derived_values(&tracker, call_block_value(function, call));
    VEC_FOR(seed, &function->seeds) {
        if (!is_derived(&tracker, (uint32_t)seed->value))
            continue;
        add_candidate_of(&tracker, (uint32_t)seed->value, seed->pointee);
        if (seed->held.variable && type_is_generic(seed->pointee.type))
            note_keeper(&tracker, pointee_in_object(function->vars, seed->held.variable->type,
                                                    (int64_t)seed->held.offset));
    }
    VEC_FOR(block, &flow->graph->blocks) {
        if (block->first < block->end)
            follow_block(&tracker, block);
    }
    if (uses.pointee.type) {
        uses.has_other_type = has_other_type(&tracker);
        uses.later_part = nearest_argument_behind_first(&tracker);
    }
    if (call_reports_pool_block(function, call))
        return without_pool(uses, call_reports_result(function, call));
    return uses;
}

static void list_stores(const struct tracker *tracker, uint32_t index, struct value_uses *uses)
{
    const struct dataflow *flow = tracker->function->flow;
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    const struct memory_operand *access = instruction->accesses;
    if (!instruction->access_count || access->op != OP_STORE || instruction->flow != FLOW_NEXT)
        return;
    for (unsigned offset = 0; offset + WORD_BYTES <= access->width; offset += WORD_BYTES) {
        struct stored_word word = stored_word_find(flow, index, 0, offset);
        if (word.kind == WORD_VALUE && is_derived(tracker, word.value))
            vec_push(&uses->stores, (struct value_use){index, flow->addresses[index][0], offset,
                                                       tracker->offsets[word.value]});
    }
}

static void list_uses(const struct tracker *tracker, const struct block *block,
                      struct value_uses *uses)
{
    const struct dataflow *flow = tracker->function->flow;
    const struct arch *arch = flow->graph->arch;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &flow->graph->instructions.items[i];
        if (is_in_landing_pad(tracker->function, i))
            return;
        list_stores(tracker, i, uses);
        if (instruction->flow != FLOW_NEXT && is_derived(tracker, state[arch->arguments[0]]))
            uses->is_freed |= call_frees(tracker->function, i);
        bool is_jump = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_INDIRECT_JUMP;
        uint32_t result = state[is_jump ? arch->arguments[0] : arch->result];
        if (is_derived(tracker, result) &&
            (is_jump ? call_returns_first_argument(tracker->function, i)
                     : instruction->flow == FLOW_RETURN)) {
            uses->is_returned = true;
            uses->returned_offset = tracker->offsets[result];
        }
        dataflow_step(flow, i, state);
    }
}

static bool is_in_loop(const struct flow_graph *graph, uint32_t instruction)
{
    uint32_t block = graph->block_of[instruction];
    VEC_FOR(edge, &graph->edges) {
        if (edge->to <= block && block <= edge->from &&
            (graph->blocks.count > MAX_BLOCKS_WALKED || flow_graph_is_back_edge(graph, edge)))
            return true;
    }
    return false;
}

static struct value_uses uses_of_value(const struct typed_function *function, uint32_t value)
{
    const struct dataflow *flow = function->flow;
    struct value_uses uses = {0};
    OWNED_MEMORY int64_t *offsets = allocate(flow->values.count, sizeof *offsets);
    OWNED_MEMORY bool *is_inside = allocate(flow->values.count, sizeof *is_inside);
    const uint32_t *sources = typed_function_slot_sources(function);
    struct tracker tracker = {.function = function, .offsets = offsets, is_inside, sources};
    mark_derived_values(&tracker, value);
    vec_push(&uses.copies, value);
    for (uint32_t i = 1; i < flow->values.count; i++) {
        if (!offsets[i] && i != value)
            vec_push(&uses.copies, i);
        else if (offsets[i] && offsets[i] != NOT_DERIVED)
            vec_push(&uses.insides, i);
    }
    uses.is_in_loop = is_in_loop(flow->graph, flow->values.items[value].instruction);
    VEC_FOR(block, &flow->graph->blocks) {
        if (block->first < block->end)
            list_uses(&tracker, block, &uses);
    }
    return uses;
}

struct known_uses {
    struct uses_key {
        struct code_place function;
        uint64_t value;
    } key;
    struct value_uses uses;
};

struct table value_uses_cache_make(void)
{
    return TABLE_OF(struct known_uses);
}

void value_uses_cache_clear(struct table *cache)
{
    TABLE_FOR(struct known_uses, known, cache) {
        vec_clear(&known->uses.copies);
        vec_clear(&known->uses.insides);
        vec_clear(&known->uses.stores);
    }
    table_clear(cache);
}

struct value_uses value_uses_find(struct table *cache, const struct typed_function *function,
                                  uint32_t value)
{
    struct uses_key key = {{function->binary, function->flow->graph->instructions.items[0].address},
                           value};
    bool is_new = false;
    struct known_uses *known = table_insert(cache, &key, &is_new);
    if (is_new)
        known->uses = uses_of_value(function, value);
    return known->uses;
}
