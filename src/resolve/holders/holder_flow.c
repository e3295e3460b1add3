#include "resolve/holders/holder_flow.h"

#include "base/number.h"
#include "base/text.h"
#include "flow/call_clobbers.h"
#include "flow/frame_slots.h"
#include "flow/overwrites.h"
#include "resolve/holders/go_library.h"
#include "resolve/holders/holder_variables.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/result_uses.h"
#include "resolve/types/type_flow.h"
#include "resolve/wrappers.h"

#define MAX_DEPTH 96
#define MAX_STEPS 1500
#define MAX_LOADS 8
#define MAX_CALLEE_DEPTH 8
#define MAX_VARIABLES_TRIED 4
#define MAX_STORES_TRIED 12
/* The size that is assumed for an object in the frame that DWARF does not describe. */
#define TEMPORARY_BYTES 256

/** What is being followed already. `key` is a value, or else a slot or an argument. */
struct open_question {
    const struct dataflow *flow;
    enum {
        OPEN_VALUE,
        OPEN_SLOT,
        OPEN_ARGUMENT,
        OPEN_USES
    } kind;
    int64_t key;
    uint64_t activation;
    const struct lead *lead;
};

struct search {
    struct holder_namer *namer;
    struct call_chain *chain;
    unsigned steps, depth;
    struct open_question open[MAX_DEPTH];
    unsigned open_count;
};

/** The way from a value to the block: add a distance, then make the loads. */
struct lead {
    struct base_offset base;
    uint32_t use; /* the instruction at which the value is used */
    const struct load_step *loads;
};

static struct holder_set follow(struct search *search, const struct activation *in,
                                struct lead lead);

static uint32_t value_before(const struct activation *in, uint32_t instruction, uint32_t location)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow_of(in), instruction, false);
    return state[location];
}

static struct lead lead_from(struct lead lead, uint32_t value, uint32_t use)
{
    lead.base.value = value;
    lead.use = use;
    return lead;
}

static struct distance distance_plus(struct distance distance, int64_t offset)
{
    distance.offset = wrapping_sum(distance.offset, (uint64_t)offset);
    return distance;
}

/* False if it is open already. Otherwise the caller closes it. */
static bool open_question(struct search *search, struct open_question question)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        const struct open_question *open = &search->open[i];
        if (open->flow == question.flow && open->kind == question.kind &&
            open->key == question.key && open->activation == question.activation)
            return false;
    }
    if (search->open_count == MAX_DEPTH)
        return false;
    search->open[search->open_count++] = question;
    return true;
}

static struct holder_set close_question(struct search *search, struct holder_set answer)
{
    search->open_count--;
    return answer;
}

/** What several ways find, any of which the program may have taken. It starts as DEAD_END. */
static void merge_way(struct holder_set *merged, struct holder_set way)
{
    if (way.is_dead_end || (!merged->count && !merged->is_dead_end))
        return;
    merged->is_dead_end = false;
    merged->take_turns |= way.take_turns;
    struct holder *known = merged->all, *other = way.all;
    bool is_same_member = merged->count == 1 && way.count == 1 && known->member &&
                          known->member == other->member && known->function != other->function &&
                          MIN(known->rank, other->rank) == RANK_MEMBER_OF_ALIAS;
    /* One way was followed further out than the other. The nearer name covers both. */
    if (is_same_member) {
        bool is_nearer = other->rank != known->rank ? other->rank < known->rank
                                                    : strlen(other->text) < strlen(known->text);
        *known = is_nearer ? *other : *known;
    } else if (!way.count || !holder_set_add(merged, &way)) {
        *merged = NO_HOLDER;
    }
}

static bool has_failed(const struct holder_set *merged)
{
    return !merged->count && !merged->is_dead_end;
}

/* Variables */

static struct holder_set from_path(struct search *search, struct holder_path path)
{
    return path.loads || holder_may_be_block(path.root.variable)
               ? holder_set_of(holder_of_path(search->namer, &path))
               : DEAD_END;
}

/* Of a variable that a call gave its value. */
static enum holder_rank origin_of(const struct dwarfvars_variable *variable, bool is_freed)
{
    if (variable->is_parameter)
        return RANK_ALIAS;
    const char *function = variable->function->name ? variable->function->name : "";
    bool is_main = strcmp(function, "main") == 0 || text_ends_with(function, "::main") ||
                   strcmp(function, "main.main") == 0;
    return is_freed || is_main ? RANK_LOCAL : RANK_PASSING;
}

static struct holder_set from_seed(struct search *search, const struct activation *in,
                                   const struct seed *seed, struct lead lead,
                                   const struct value_uses *uses)
{
    struct holder_path path = {{in->point.function->vars, seed->held.variable},
                               distance_plus(lead.base.distance, seed->pointee.offset),
                               lead.loads,
                               uses ? origin_of(seed->held.variable, uses->is_freed) : RANK_ALIAS};
    struct load_step load = {.distance = path.distance, .next = lead.loads};
    if (!seed->held.is_address) {
        path.distance = (struct distance){.offset = (int64_t)seed->held.offset};
        path.loads = &load;
    }
    return from_path(search, path);
}

/* `uses` is NULL unless the value is a call's result, and so no copy of another variable's. */
static struct holder_set from_variables(struct search *search, const struct activation *in,
                                        struct lead lead, const struct value_uses *uses)
{
    const struct seed *seeds[MAX_VARIABLES_TRIED];
    size_t count = variables_with_value(search->namer, &in->point, lead.base.value, lead.use, seeds,
                                        COUNT_OF(seeds));
    for (size_t i = 0; i < count && !in->has_returned; i++) {
        struct holder_set set = from_seed(search, in, seeds[i], lead, uses);
        if (set.count)
            return set;
    }
    return NO_HOLDER;
}

/* A container keeps its own name, whatever it was moved from or will be returned to. */
static struct holder_set prefer_source(struct holder_set source, struct holder_set variable)
{
    if (!variable.count)
        return source;
    if (source.count > 1 && holder_set_has(&source, variable.all->text)) {
        source.take_turns = true;
        return source;
    }
    if (source.count == 1 && holder_borrows(source.all, variable.all))
        return variable;
    bool is_borrowed = source.count && holder_borrows(variable.all, source.all);
    bool is_better =
        variable.all->is_in_container || holder_set_rank(&variable) > holder_set_rank(&source);
    return is_better && !is_borrowed ? variable : source;
}

/* Arguments */

/* A recursion that passes a part of what it got walks one structure, as a loop would. */
static const struct open_question *same_recursion(const struct search *search,
                                                  const struct activation *in)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        if (search->open[i].kind == OPEN_ARGUMENT && search->open[i].flow == flow_of(in) &&
            search->open[i].activation < in->index)
            return &search->open[i];
    }
    return NULL;
}

static struct holder_set through_tail_call(struct search *search, const struct activation *caller,
                                           const struct activation *callee, struct lead lead,
                                           uint32_t reg)
{
    struct activation between;
    if (!activate_callee(search->chain, caller, &between))
        return NO_HOLDER;
    struct holder_set merged = DEAD_END;
    for (uint32_t i = 0; i < flow_of(&between)->graph->instructions.count; i++) {
        const struct instruction *jump = instruction_of(&between, i);
        between.point.instruction = between.call = i;
        if ((jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) &&
            jump->target == instruction_of(callee, 0)->address)
            merge_way(&merged,
                      follow(search, &between, lead_from(lead, value_before(&between, i, reg), i)));
    }
    return merged.count ? merged : NO_HOLDER;
}

static struct holder_set from_argument(struct search *search, const struct activation *in,
                                       struct lead lead, uint32_t reg)
{
    const struct open_question *inner = in->caller ? NULL : same_recursion(search, in);
    /* Its arguments take turns. */
    if (inner && inner->key != reg)
        return NO_HOLDER;
    lead = inner ? *inner->lead : lead;
    struct activation caller;
    if (!activate_caller(search->chain, in, &caller) ||
        !open_question(search,
                       (struct open_question){flow_of(in), OPEN_ARGUMENT, reg, in->id, &lead}))
        return NO_HOLDER;
    uint32_t call = caller.call;
    if (!in->caller && !calls_directly(search->chain, &caller, in))
        return close_question(search, through_tail_call(search, &caller, in, lead, reg));
    return close_question(
        search, follow(search, &caller, lead_from(lead, value_before(&caller, call, reg), call)));
}

/* Slots of the frame */

static struct holder_set from_slot(struct search *search, const struct activation *in,
                                   struct slot_query query, const struct load_step *load);

/* The caller has left an argument above the return address. */
static struct holder_set from_stack_argument(struct search *search, const struct activation *in,
                                             int32_t offset, const struct load_step *load)
{
    struct activation caller;
    int32_t pushed = (int32_t)arch_call_push_bytes(flow_of(in)->graph->arch);
    if (offset < pushed || !activate_caller(search->chain, in, &caller) ||
        !calls_directly(search->chain, &caller, in))
        return NO_HOLDER;
    uint32_t call = caller.call;
    int32_t sp = flow_of(&caller)->frame.before[call].sp;
    if (sp == NO_OFFSET || offset >= REALIGNMENT_GAP)
        return NO_HOLDER;
    offset += sp - pushed;
    return from_slot(search, &caller, (struct slot_query){offset, offset, call, call}, load);
}

static struct holder_set from_store(struct search *search, const struct activation *in,
                                    struct stored_word word, const struct load_step *load)
{
    if (word.kind == WORD_ZERO)
        return DEAD_END;
    if (word.kind == WORD_VALUE)
        return follow(search, in,
                      (struct lead){{word.value, load->distance}, word.instruction, load->next});
    struct load_step copied = {
        .distance = load->distance, .next = load->next, in, word.instruction};
    return follow(search, in,
                  (struct lead){{word.value, {.offset = word.offset}}, word.instruction, &copied});
}

/* By what was stored there. */
static struct holder_set from_slot(struct search *search, const struct activation *in,
                                   struct slot_query query, const struct load_step *load)
{
    struct reaching_stores stores;
    if (!open_question(search, (struct open_question){flow_of(in), OPEN_SLOT, query.offset,
                                                      .activation = in->id}))
        return DEAD_END;
    if (!reaching_stores_find(flow_of(in), query, &stores))
        return close_question(search, NO_HOLDER);
    struct holder_set merged = DEAD_END;
    for (unsigned i = 0; i < stores.count && !has_failed(&merged); i++)
        merge_way(&merged, from_store(search, in, stores.all[i], load));
    if (stores.reaches_entry && query.offset >= 0)
        merge_way(&merged, from_stack_argument(search, in, query.offset, load));
    return close_question(search, stores.count || merged.count ? merged : NO_HOLDER);
}

/* Where a function stands while a load is made, by it or by what it calls. The address may have
 * been taken long before. */
static uint32_t instruction_during(const struct activation *in, const struct load_step *load)
{
    for (const struct activation *at = load->in; at; at = at->caller) {
        if (at->id == in->id)
            return at == load->in ? load->instruction : at->call;
    }
    return in->point.instruction;
}

static struct holder_set from_frame(struct search *search, const struct activation *in,
                                    int32_t start, struct lead lead)
{
    int64_t offset = wrapping_sum(lead.base.distance.offset, (uint64_t)start);
    if (!lead.loads)
        return DEAD_END;
    if (magnitude(offset) >= 2 * (uint64_t)REALIGNMENT_GAP)
        return NO_HOLDER;
    struct dwarfvars *vars = in->point.function->vars;
    uint64_t inside = TEMPORARY_BYTES;
    uint32_t when = instruction_during(in, lead.loads);
    const struct dwarfvars_variable *variable =
        variable_in_frame(search->namer, &in->point, (int32_t)offset, when, &inside);
    /* A way that the program never takes, as from a tree's header to the value of a node. */
    if (!lead.base.distance.scale_count && offset != start) {
        const struct dwarfvars_variable *base =
            variable_in_frame(search->namer, &in->point, start, when, &(uint64_t){0});
        if (base && base != variable)
            return DEAD_END;
    }
    struct holder_set named = NO_HOLDER, stored = NO_HOLDER;
    if (variable && !in->has_returned) {
        lead.base.distance.offset = (int64_t)inside;
        named = from_path(search, (struct holder_path){{vars, variable},
                                                       lead.base.distance,
                                                       lead.loads,
                                                       origin_of(variable, false)});
    }
    /* A struct's member may have been changed through a pointer since it was stored. */
    bool is_pointer = !variable || variable->type->kind == DWARFVARS_POINTER;
    bool is_copy = is_pointer || !(lead.loads->is_overwritten || named.all->is_in_container);
    int64_t object = offset - (int64_t)MIN(inside, (uint64_t)REALIGNMENT_GAP);
    if (is_copy && !lead.base.distance.scale_count && !lead.loads->is_stored &&
        !lead.loads->is_in_container)
        stored = from_slot(
            search, in,
            (struct slot_query){(int32_t)offset, (int32_t)object, when, in->point.instruction},
            lead.loads);
    /* What is stored in a pointer is its origin, however little is known of that. */
    if (stored.count && named.all->rank < RANK_OWNER)
        named.all->rank = RANK_ALIAS;
    return prefer_source(stored, named);
}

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

/* New pointers */

/* Of the places that a new pointer goes to, keeps the best. */
static void keep_best(struct holder_set *best, struct holder_set other)
{
    enum holder_rank rank = holder_set_rank(&other);
    if (rank > holder_set_rank(best))
        *best = other;
    else if (rank == holder_set_rank(best))
        holder_set_add(best, &other);
}

static struct holder_set from_uses(struct search *search, const struct activation *in,
                                   struct lead lead);

static struct holder_set from_return(struct search *search, const struct activation *in,
                                     struct lead lead)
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

static const struct dwarfvars_function *function_of(const struct activation *in)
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

/* By the variables that get a new pointer, and the places that it is stored in or returned to. */
static struct holder_set from_uses(struct search *search, const struct activation *in,
                                   struct lead lead)
{
    if (!open_question(search, (struct open_question){flow_of(in), OPEN_USES, lead.base.value,
                                                      .activation = in->id}))
        return DEAD_END;
    struct value_uses uses =
        value_uses_find(search->chain->uses, in->point.function, lead.base.value);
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

static struct holder_set follow(struct search *search, const struct activation *in,
                                struct lead lead)
{
    if (search->depth == MAX_DEPTH || search->steps++ >= MAX_STEPS)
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
