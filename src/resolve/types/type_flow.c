#include "resolve/types/type_flow.h"

#include "base/number.h"
#include "flow/offsets.h"
#include "resolve/declaration.h"

#define MAX_DEPTH 24
/* Loads in loops lead back to themselves, so the work for one question is bounded. */
#define MAX_STEPS 400
#define MAX_SEEDS_TRIED 64

struct question {
    const struct typed_function *function;
    const struct argument_types *arguments; /* if not NULL, they stand in for the seeds */
    unsigned steps;
    uint32_t open[MAX_DEPTH]; /* the loads being followed */
    unsigned open_count;
};

static struct pointee_choice follow(struct question *question, struct base_offset base, uint32_t at,
                                    unsigned depth);

struct pointee pointee_moved(struct pointee pointee, const struct distance *distance)
{
    pointee.offset = wrapping_sum(pointee.offset, (uint64_t)distance->offset);
    for (unsigned i = 0; i < distance->scale_count; i++)
        pointee_add_index(&pointee, distance->scales[i]);
    return pointee_normalized(pointee);
}

/* Whether the distance indexes members that are no array, as when clang picks a node's left or
 * right child without a branch. */
static bool indexes_members(struct pointee pointee, const struct distance *distance)
{
    return distance->scale_count && pointee.type && type_is_aggregate(pointee.type) &&
           !pointee_moved(pointee, distance).type &&
           pointee_moved(pointee, &(struct distance){.offset = distance->offset}).type;
}

/* `loop` has the steps that the value takes, which may show that it runs over an array. */
static struct pointee_choice from_seeds(const struct question *question,
                                        const struct base_offset *base, uint32_t at,
                                        const struct distance *loop)
{
    const struct typed_function *function = question->function;
    struct pointee_choice answer = {0};
    bool is_among_members = false, is_only_displaced = true;
    size_t count = 0, tried = 0;
    const struct seed *seeds =
        question->arguments ? NULL : typed_function_seeds(function, base->value, &count);
    for (size_t i = 0; i < count; i++) {
        bool covers = seeds[i].first <= at + 1 && at < seeds[i].end;
        if (!covers && (tried++ >= MAX_SEEDS_TRIED || !seed_holds_at(function, &seeds[i], at)))
            continue;
        struct pointee stepped = seeds[i].pointee;
        for (unsigned j = 0; loop && j < loop->scale_count; j++)
            pointee_add_index(&stepped, loop->scales[j]);
        struct pointee candidate = seeds[i].pointee;
        candidate.is_array |= stepped.is_array && !stepped.stride;
        struct pointee moved = pointee_moved(candidate, &base->distance);
        pointee_choice_refine(&answer, moved);
        is_among_members |= indexes_members(candidate, &base->distance);
        is_only_displaced &= !moved.type || candidate.offset < 0;
    }
    /* A pointer to one of the other members does not make an array of them all. */
    return is_among_members && is_only_displaced ? (struct pointee_choice){0} : answer;
}

static struct code_place place_of(const struct typed_function *function, uint32_t instruction)
{
    return (struct code_place){function->binary,
                               function->flow->graph->instructions.items[instruction].address};
}

/* Adds the offset into the symbol to *offset. */
static struct declaration in_symbol(const struct typed_function *function, bool is_thread_local,
                                    uint64_t address, uint32_t at, int64_t *offset)
{
    struct elf_symbols *symbols = binary_symbols(function->binary);
    const struct symbol *symbol =
        symbol_list_find(is_thread_local ? &symbols->thread_locals : &symbols->objects, address);
    if (!symbol)
        return (struct declaration){0};
    *offset = wrapping_sum(*offset, address - symbol->start);
    return declaration_find(function->binary, symbol, is_thread_local, place_of(function, at));
}

/* The slot of the GOT that a value is loaded from, if it holds a symbol's address; or NULL. */
static const struct relocation *address_slot_of(const struct typed_function *function,
                                                const struct value *load)
{
    if (load->kind != VALUE_LOAD || load->width != POINTER_BYTES)
        return NULL;
    const struct value *address = &function->flow->values.items[load->a];
    const struct relocation *slot =
        address->kind == VALUE_IN_IMAGE
            ? relocations_at(binary_relocations(function->binary), (uint64_t)address->constant)
            : NULL;
    bool holds_address = slot && slot->kind == RELOCATION_ADDRESS && slot->symbol &&
                         binary_is_read_only(function->binary, slot->address);
    return holds_address ? slot : NULL;
}

struct declaration type_flow_global(const struct typed_function *function, struct base_offset *base)
{
    const struct value *value = &function->flow->values.items[base->value];
    int64_t *offset = &base->distance.offset;
    if (value->kind == VALUE_IN_IMAGE ||
        (value->kind == VALUE_CONSTANT && binary_is_fixed(function->binary))) {
        /* An anchor may be in any object of its section. */
        uint64_t beyond = function->flow->graph->arch->has_anchors ? (uint64_t)*offset : 0;
        int64_t within = wrapping_sum(*offset, -beyond);
        struct declaration found = in_symbol(function, false, (uint64_t)value->constant + beyond,
                                             value->instruction, &within);
        *offset = found.variable ? within : *offset;
        return found;
    }
    if (value->kind == VALUE_THREAD_POINTER) {
        uint64_t place = (uint64_t)*offset - (uint64_t)function->binary->tls_offset;
        *offset = 0;
        return in_symbol(function, true, place, value->instruction, offset);
    }
    const struct relocation *slot = address_slot_of(function, value);
    if (!slot)
        return (struct declaration){0};
    *offset = wrapping_sum(*offset, slot->addend);
    return declaration_seen_by(place_of(function, value->instruction), slot->symbol);
}

static struct pointee from_load(struct question *question, uint32_t number, unsigned depth)
{
    const struct value *load = &question->function->flow->values.items[number];
    for (unsigned i = 0; i < question->open_count; i++) {
        if (question->open[i] == number)
            return NO_POINTEE;
    }
    question->open[question->open_count++] = number;
    struct pointee_choice source =
        follow(question, (struct base_offset){.value = load->a}, load->instruction, depth + 1);
    question->open_count--;
    return pointee_loaded(pointee_chosen(source));
}

const struct dwarfvars_function *real_function_at(struct dwarfvars *vars, uint64_t pc)
{
    const struct dwarfvars_function *function = dwarfvars_function_at(vars, pc);
    while (function && function->caller)
        function = function->caller;
    return function;
}

/* Going by the callee's declaration; not normalized. */
static struct pointee from_call(const struct typed_function *function, uint32_t call)
{
    const struct instruction *instruction = &function->flow->graph->instructions.items[call];
    struct dwarfvars *vars = function->vars;
    if (!vars)
        return NO_POINTEE;
    const struct dwarfvars_call *site =
        dwarfvars_call_returning_to(vars, instruction->address + instruction->length);
    const struct dwarfvars_function *callee = site ? site->callee : NULL;
    if (!callee && instruction->target && !binary_fold_at(function->binary, instruction->target))
        callee = real_function_at(vars, instruction->target);
    return callee ? pointee_of_pointer(vars, dwarfvars_function_result(vars, callee)) : NO_POINTEE;
}

static struct pointee from_argument(const struct question *question, int64_t location)
{
    const struct arch *arch = question->function->flow->graph->arch;
    for (unsigned i = 0; i < MIN(arch->argument_count, MAX_TYPED_ARGUMENTS); i++) {
        if (arch->arguments[i] == location)
            return question->arguments->pointees[i];
    }
    return NO_POINTEE;
}

/* What a value is by its own nature, with the distance applied. */
static struct pointee from_source(struct question *question, struct base_offset base,
                                  unsigned depth)
{
    const struct typed_function *function = question->function;
    const struct value *value = &function->flow->values.items[base.value];
    struct declaration global = type_flow_global(function, &base);
    struct pointee pointee = NO_POINTEE;
    if (global.variable) {
        pointee = pointee_in_variable(global.vars, global.variable->type, 0);
        pointee.is_from_symbol = true;
    } else if (value->kind == VALUE_LOAD && value->width == 8) {
        pointee = from_load(question, base.value, depth);
    } else if (value->kind == VALUE_ENTRY && question->arguments) {
        pointee = from_argument(question, value->constant);
    } else if (value->kind == VALUE_CALL && !question->arguments) {
        pointee = from_call(function, value->instruction);
    }
    return pointee_moved(pointee, &base.distance);
}

/* Further arrays on the stack are made by subtracting from the latest one's start. */
static bool may_start_array(const struct value *value)
{
    return value->kind == VALUE_OPERATION && value->operation == OPERATION_SUBTRACT;
}

static struct pointee from_web(struct question *question, const struct phi_web *web,
                               const struct distance *distance, uint32_t user, unsigned depth)
{
    struct pointee_choice answer = {0};
    const struct dwarfvars_variable *local = NULL, *on_the_way = NULL;
    unsigned sources = 0;
    bool is_past_start = false;
    for (const struct web_value *at = web->values + 1; at < web->values + web->count; at++) {
        struct base_offset base = {at->value, *distance};
        base.distance.offset = wrapping_sum(distance->offset, (uint64_t)at->offset);
        distance_add(&base.distance, &web->steps);
        struct pointee_choice way = at->is_source ? follow(question, base, at->used_at, depth + 1)
                                                  : from_seeds(question, &base, at->used_at, NULL);
        /* The value may have been cast since the compiler took the loop's start from it. */
        struct pointee_choice now = from_seeds(question, &base, user, NULL);
        answer.is_contradicted |= now.is_contradicted;
        pointee_choice_generalise(&answer, pointee_chosen(way));
        if (at->is_source)
            local = !sources++ || local == way.best.local ? way.best.local : NULL;
        else if (!on_the_way && !is_past_start)
            on_the_way = way.best.local;
        is_past_start |= may_start_array(&question->function->flow->values.items[at->value]);
    }
    /* With one source, the web stays in one array up to that array's start. */
    answer.best.local = local || sources > 1 ? local : on_the_way;
    return pointee_chosen(answer);
}

static struct pointee_choice follow_phi(struct question *question, struct base_offset base,
                                        uint32_t at, unsigned depth)
{
    struct phi_web web;
    bool is_traced = phi_web_trace(&web, question->function->flow, base.value);
    struct pointee_choice answer = from_seeds(question, &base, at, is_traced ? &web.steps : NULL);
    struct pointee merged =
        is_traced ? from_web(question, &web, &base.distance, at, depth) : NO_POINTEE;
    /* Some of the ways in may be unknown, so a variable's own word weighs more. */
    if (!answer.best.type || !type_is_aggregate(answer.best.type))
        pointee_choice_refine(&answer, merged);
    return answer;
}

static struct pointee_choice follow(struct question *question, struct base_offset base, uint32_t at,
                                    unsigned depth)
{
    const struct dataflow *flow = question->function->flow;
    const struct value *value = &flow->values.items[base.value];
    if (depth >= MAX_DEPTH || question->steps++ >= MAX_STEPS)
        return (struct pointee_choice){0};
    if (value->kind == VALUE_PHI ||
        (value->kind == VALUE_OPERATION && value->operation == OPERATION_SELECT))
        return follow_phi(question, base, at, depth);

    /* A constant in a variable, such as null, says nothing about its other uses. */
    struct pointee_choice answer = {0};
    if (value->kind != VALUE_CONSTANT)
        answer = from_seeds(question, &base, at, NULL);
    struct base_offset bases[2];
    unsigned count = bases_of_sum(flow, base, bases);
    struct pointee_choice derived = {count ? NO_POINTEE : from_source(question, base, depth),
                                     false};
    for (unsigned i = 0; i < count; i++)
        pointee_choice_refine(&derived, pointee_chosen(follow(question, bases[i], at, depth + 1)));
    if (may_start_array(value))
        derived.best.local = NULL;
    /* Where the two contradict each other, the variable is the result of a cast. */
    struct pointee candidate = pointee_chosen(derived);
    if (pointee_prefer(&answer.best, &candidate) == PREFER_SECOND)
        return derived;
    return answer;
}

static struct pointee of_value(struct question question, uint32_t value, uint32_t instruction)
{
    if (!question.function->vars)
        return NO_POINTEE;
    return pointee_chosen(follow(&question, (struct base_offset){.value = value}, instruction, 0));
}

struct pointee type_flow_of_value(const struct typed_function *function, uint32_t value,
                                  uint32_t instruction)
{
    bool is_new = false;
    struct typed_value *known = table_insert(
        &function->answers->typed_values, &(struct typed_value_key){value, instruction}, &is_new);
    if (is_new)
        known->pointee = of_value((struct question){.function = function}, value, instruction);
    return known->pointee;
}

struct pointee type_flow_of_access(const struct typed_function *function, uint64_t address,
                                   enum access_op op)
{
    return type_flow_from_arguments(function, NULL, address, op);
}

struct pointee type_flow_from_arguments(const struct typed_function *function,
                                        const struct argument_types *arguments, uint64_t address,
                                        enum access_op op)
{
    const struct dataflow *flow = function->flow;
    uint32_t index = flow_graph_find(flow->graph, address);
    if (index == NOT_FOUND)
        return NO_POINTEE;
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        if (op ? !(access->op & op) : instruction->access_count > 1)
            continue;
        /* A string instruction has moved its pointers on by some number of elements. */
        if (instruction->is_repeated)
            return NO_POINTEE;
        /* A call or a push writes below the stack pointer, whatever array starts there. */
        if (access->at.base == flow->graph->arch->sp && access->op == OP_STORE &&
            (instruction->flow == FLOW_CALL ||
             instruction_moves(instruction, flow->graph->arch->sp)))
            return NO_POINTEE;
        struct pointee pointee = of_value((struct question){function, .arguments = arguments},
                                          flow->addresses[index][i], index);
        return pointee.type && pointee_fits_width(&pointee, access->width) ? pointee : NO_POINTEE;
    }
    return NO_POINTEE;
}

uint64_t type_flow_largest_scale(const struct typed_function *function, uint64_t address)
{
    const struct dataflow *flow = function->flow;
    uint32_t index = flow_graph_find(flow->graph, address);
    if (index == NOT_FOUND || flow->graph->instructions.items[index].access_count != 1)
        return 0;
    struct distance distance = distance_of_integer(flow, flow->addresses[index][0]);
    uint64_t largest = 0;
    for (unsigned i = 0; i < distance.scale_count; i++)
        largest = MAX(largest, distance.scales[i]);
    return largest;
}
