#include "resolve/types/allocating_call.h"

#include "base/number.h"
#include "base/text.h"
#include "resolve/types/type_flow.h"

#include <memprof/pool.h>

/* Allocators take their size among the first arguments. */
#define SIZE_ARGUMENTS 3
#define MAX_OVERFLOW_CHECKS 2

uint32_t call_returning_to(const struct typed_function *function, uint64_t return_address)
{
    const struct flow_graph *graph = function->flow->graph;
    uint32_t index = flow_graph_holding(graph, return_address - 1);
    if (index == NOT_FOUND)
        return NOT_FOUND;
    const struct instruction *call = &graph->instructions.items[index];
    return call->flow == FLOW_CALL && call->address + call->length == return_address ? index
                                                                                     : NOT_FOUND;
}

/* The call itself may load its target, or an instruction before it. */
static const struct relocation *slot_of(const struct typed_function *function, uint32_t call)
{
    const struct dataflow *flow = function->flow;
    const struct instruction *instruction = &flow->graph->instructions.items[call];
    uint32_t slot = instruction->access_count ? flow->addresses[call][0] : NO_VALUE;
    if (!instruction->access_count && __builtin_popcountll(instruction->reads) == 1) {
        OWNED_MEMORY uint32_t *state = dataflow_state(flow, call, false);
        const struct value *target =
            &flow->values.items[state[__builtin_ctzll(instruction->reads)]];
        slot = target->kind == VALUE_LOAD ? target->a : NO_VALUE;
    }
    const struct value *address = &flow->values.items[slot];
    return address->kind == VALUE_IN_IMAGE
               ? relocations_at(binary_relocations(function->binary), (uint64_t)address->constant)
               : NULL;
}

const char *call_callee_name(const struct typed_function *function, uint32_t call)
{
    const struct instruction *instruction = &function->flow->graph->instructions.items[call];
    if (instruction->target) {
        const struct symbol *callee = binary_function_symbol(function->binary, instruction->target);
        return callee ? callee->raw_name : NULL;
    }
    const struct relocation *slot = slot_of(function, call);
    return slot ? slot->symbol : NULL;
}

uint64_t call_target(const struct typed_function *function, uint32_t call)
{
    const struct instruction *instruction = &function->flow->graph->instructions.items[call];
    const struct relocation *slot = slot_of(function, call);
    bool is_constant = slot && slot->kind == RELOCATION_ADDRESS && !slot->symbol &&
                       binary_is_read_only(function->binary, slot->address);
    return is_constant ? slot->addend : instruction->target;
}

bool call_goes_to(const struct typed_function *function, uint32_t call, const char *name)
{
    const char *callee = call_callee_name(function, call);
    return callee && text_starts_with(callee, name) && strcspn(callee, "@") == strlen(name);
}

bool call_frees(const struct typed_function *function, uint32_t call)
{
    const char *callee = call_callee_name(function, call);
    return callee && (strcasestr(callee, "free") || strstr(callee, "dealloc") ||
                      text_starts_with(callee, "_ZdlPv") || text_starts_with(callee, "_ZdaPv"));
}

static bool is_same_address(const struct dataflow *flow, uint32_t first, uint32_t second)
{
    const struct value *values = flow->values.items, *a = &values[first], *b = &values[second];
    return first == second ||
           (a->kind == VALUE_OPERATION && b->kind == VALUE_OPERATION &&
            a->operation == b->operation && a->a == b->a && values[a->b].kind == VALUE_CONSTANT &&
            values[b->b].kind == VALUE_CONSTANT && values[a->b].constant == values[b->b].constant);
}

bool call_reports_pool_block(const struct typed_function *function, uint32_t call)
{
    const struct dataflow *flow = function->flow;
    if (flow->graph->instructions.items[call].target)
        return false;
    OWNED_MEMORY uint32_t *before = dataflow_state(flow, call, false);
    const struct value *event = &flow->values.items[before[flow->graph->arch->arguments[2]]];
    return event->kind == VALUE_CONSTANT && event->constant == MEMPROF_POOL_ALLOCATE_;
}

bool call_reports_result(const struct typed_function *function, uint32_t call)
{
    if (!function->vars || !call_reports_pool_block(function, call))
        return false;
    const struct dwarfvars_function *self =
        real_function_at(function->vars, function->flow->graph->instructions.items[call].address);
    struct pointee result = pointee_of_pointer(
        function->vars, self ? dwarfvars_function_result(function->vars, self) : NULL);
    return result.type && type_is_generic(result.type);
}

uint32_t call_block_value(const struct typed_function *function, uint32_t call)
{
    const struct dataflow *flow = function->flow;
    if (call_reports_pool_block(function, call)) {
        OWNED_MEMORY uint32_t *before = dataflow_state(flow, call, false);
        return before[flow->graph->arch->arguments[0]];
    }
    OWNED_MEMORY uint32_t *after = dataflow_state(flow, call, true);
    uint32_t result = after[flow->graph->arch->result];
    if (!call_goes_to(function, call, "posix_memalign"))
        return result;
    for (uint32_t i = result; i < flow->values.count; i++) {
        const struct value *load = &flow->values.items[i];
        if (load->kind == VALUE_LOAD &&
            is_same_address(flow, load->a, flow->values.items[result].a))
            return i;
    }
    return result;
}

static bool is_all_ones(const struct value *values, uint32_t number)
{
    const struct value *value = &values[number];
    if (value->kind == VALUE_OPERATION && value->operation == OPERATION_OR)
        value = &values[value->b];
    return value->kind == VALUE_CONSTANT && value->constant == -1;
}

/* Where the size of `new T[n]` overflows, compilers ask for the most that there is. */
static uint32_t unless_overflowing(const struct dataflow *flow, uint32_t number)
{
    const struct value *values = flow->values.items;
    for (unsigned i = 0; i < MAX_OVERFLOW_CHECKS; i++) {
        const struct value *value = &values[number];
        bool is_phi = value->kind == VALUE_PHI && value->b == 2;
        if (!is_phi && (value->kind != VALUE_OPERATION || value->operation != OPERATION_SELECT))
            break;
        uint32_t a = is_phi ? flow->phi_operands.items[value->a] : value->a;
        uint32_t b = is_phi ? flow->phi_operands.items[value->a + 1] : value->b;
        number = is_all_ones(values, a) ? b : is_all_ones(values, b) ? a : number;
    }
    return number;
}

struct distance call_size_argument(const struct typed_function *function, uint32_t call,
                                   unsigned argument)
{
    const struct dataflow *flow = function->flow;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, call, false);
    if (call_reports_pool_block(function, call)) {
        if (argument)
            return (struct distance){0};
        argument = 1;
    } else if (call_goes_to(function, call, "posix_memalign")) {
        if (argument)
            return (struct distance){0};
        argument = 2;
    }
    return distance_of_integer(
        flow, unless_overflowing(flow, state[flow->graph->arch->arguments[argument]]));
}

/* n * size, or (n + 1) * size, or size itself beside a count, as for calloc(). */
static bool is_array_size(const struct distance *bytes, unsigned argument, uint64_t size)
{
    if (!bytes->scale_count)
        return argument && (uint64_t)bytes->offset == size;
    for (unsigned i = 0; i < bytes->scale_count; i++) {
        if (bytes->offset ? bytes->scales[i] != size : bytes->scales[i] % size != 0)
            return false;
    }
    return magnitude(bytes->offset) % size == 0;
}

/* n * (size + other), or n * size + m * other. A count of bytes or of members says nothing. */
static bool is_size_of_several_arrays(const struct distance *bytes, uint64_t size)
{
    bool has_whole = false, has_part = false;
    for (unsigned i = 0; i < bytes->scale_count; i++) {
        uint64_t scale = bytes->scales[i];
        has_whole |= scale >= size;
        has_part |= scale % size != 0;
    }
    return has_whole && has_part;
}

/* A trailing array's first element may be counted or not, and a string gets a terminator. */
static bool is_size_with_tail(const struct distance *bytes, uint64_t size)
{
    return bytes->scale_count && bytes->offset > 0 && (uint64_t)bytes->offset <= size + 1;
}

enum block_extent call_extent(const struct typed_function *function, uint32_t call,
                              const struct pointee *object)
{
    uint64_t size = object->type->size;
    bool is_open_ended = type_is_open_ended(object->vars, object->type);
    for (unsigned i = 0; i < SIZE_ARGUMENTS; i++) {
        struct distance bytes = call_size_argument(function, call, i);
        if (is_open_ended ? is_size_with_tail(&bytes, size) : is_array_size(&bytes, i, size))
            return is_open_ended ? BLOCK_WITH_TAIL : BLOCK_ARRAY;
        if (!i && bytes.scale_count && (uint64_t)bytes.offset == size)
            return BLOCK_WITH_TAIL;
    }
    struct distance first = call_size_argument(function, call, 0);
    return is_size_of_several_arrays(&first, size) ? BLOCK_FIRST_ONLY : BLOCK_UNSURE;
}
