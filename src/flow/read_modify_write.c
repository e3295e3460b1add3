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

bool load_is_read_modify_write(struct code_cache *cache, struct binary *binary, uint64_t address)
{
    struct function_code *function = code_cache_function(cache, binary, address);
    uint32_t load = function ? flow_graph_find(&function->graph, address) : NOT_FOUND;
    if (load == NOT_FOUND || function->graph.instructions.items[load].access_count != 1)
        return false;
    const struct flow_graph *graph = &function->graph;
    const struct dataflow *flow = function_code_dataflow(function);
    const struct block *block = &graph->blocks.items[graph->block_of[load]];
    uint32_t first = load - MIN(load - block->first, NEARBY_INSTRUCTIONS);
    for (uint32_t i = first; i < MIN(block->end, load + NEARBY_INSTRUCTIONS); i++) {
        const struct instruction *other = &graph->instructions.items[i];
        if (other->access_count == 1 && other->accesses[0].op & OP_STORE &&
            are_equal(flow, flow->addresses[load][0], flow->addresses[i][0], MAX_DEPTH))
            return true;
    }
    return false;
}
