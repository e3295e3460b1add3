#include "flow/read_modify_write.h"

/* How far from the load to look for the store, and how deep to compare their addresses. */
#define NEARBY_INSTRUCTIONS 32U
#define MAX_DEPTH 10

/* Unoptimised code computes the address anew for the store, so equal values may be distinct. */
static bool are_equal(const struct dataflow *flow, uint32_t left, uint32_t right, unsigned depth)
{
    if (left == right)
        return left != NO_VALUE;
    const struct value *a = &flow->values.items[left], *b = &flow->values.items[right];
    if (!depth || a->kind != b->kind || a->width != b->width || a->operation != b->operation)
        return false;
    switch (a->kind) {
    case VALUE_CONSTANT:
    case VALUE_IN_IMAGE:
    case VALUE_THREAD_POINTER:
        return a->constant == b->constant;
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
        return are_equal(flow, a->a, b->a, depth - 1);
    case VALUE_LOAD:
        return a->b == b->b && are_equal(flow, a->a, b->a, depth - 1);
    case VALUE_OPERATION:
        return a->operation != OPERATION_SELECT && are_equal(flow, a->a, b->a, depth - 1) &&
               are_equal(flow, a->b, b->b, depth - 1);
    default:
        return false;
    }
}

static const struct value *unextended(const struct dataflow *flow, uint32_t number)
{
    const struct value *value = &flow->values.items[number];
    while (value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED)
        value = &flow->values.items[value->a];
    return value;
}

static bool is_load_from(const struct dataflow *flow, uint32_t number, uint32_t address)
{
    const struct value *value = unextended(flow, number);
    return value->kind == VALUE_LOAD && are_equal(flow, value->a, address, MAX_DEPTH);
}

static bool adds(enum operation operation)
{
    return operation == OPERATION_ADD || operation == OPERATION_SUBTRACT;
}

static bool stores_sum(const struct dataflow *flow, uint32_t index)
{
    const struct instruction *store = &flow->graph->instructions.items[index];
    const struct effect *effect = &store->effects[0];
    if (!store->effect_count || effect->target != TARGET_MEMORY)
        return false;
    if (store->accesses[0].op == OP_MODIFY)
        return adds(effect->operation);
    if (effect->operation != OPERATION_COPY || effect->a.kind != OPERAND_REGISTER)
        return false;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    const struct value *sum = unextended(flow, state[effect->a.reg]);
    uint32_t address = flow->addresses[index][0];
    return sum->kind == VALUE_OPERATION && adds(sum->operation) &&
           (is_load_from(flow, sum->a, address) || is_load_from(flow, sum->b, address));
}

static uint32_t store_to_same_place(const struct dataflow *flow, uint32_t load)
{
    const struct flow_graph *graph = flow->graph;
    const struct block *block = &graph->blocks.items[graph->block_of[load]];
    uint32_t first = load - MIN(load - block->first, NEARBY_INSTRUCTIONS);
    for (uint32_t i = first; i < MIN(block->end, load + NEARBY_INSTRUCTIONS); i++) {
        const struct instruction *other = &graph->instructions.items[i];
        if (other->access_count == 1 && other->accesses[0].op & OP_STORE &&
            are_equal(flow, flow->addresses[load][0], flow->addresses[i][0], MAX_DEPTH))
            return i;
    }
    return NOT_FOUND;
}

struct read_modify_write read_modify_write_at(struct code_cache *cache, struct binary *binary,
                                              uint64_t address)
{
    struct function_code *function = code_cache_function(cache, binary, address);
    uint32_t index = function ? flow_graph_find(&function->graph, address) : NOT_FOUND;
    const struct instruction *all = function ? function->graph.instructions.items : NULL;
    if (!all || index == NOT_FOUND || all[index].access_count != 1)
        return (struct read_modify_write){0};
    const struct dataflow *flow = function_code_dataflow(function);
    enum access_op op = all[index].accesses[0].op;
    uint32_t store = op & OP_STORE ? index : store_to_same_place(flow, index);
    bool is_addition = store != NOT_FOUND && stores_sum(flow, store);
    if (store == NOT_FOUND || (op == OP_STORE && !is_addition))
        return (struct read_modify_write){0};
    return (struct read_modify_write){(uint8_t)MIN(all[store].accesses[0].width, UINT8_MAX),
                                      is_addition};
}
