#include "unwind/sole_caller.h"

struct known_caller {
    struct code_place key; /* the start of the function that is called */
    uint64_t return_address;
};

struct sole_callers sole_callers_make(struct code_cache *code)
{
    return (struct sole_callers){code, TABLE_OF(struct known_caller)};
}

void sole_callers_clear(struct sole_callers *callers)
{
    table_clear(&callers->known);
}

/* Pointers, relocations and exported symbols all hold the address itself, as an aligned word. */
static bool is_address_stored(const struct binary *binary, uint64_t function)
{
    VEC_FOR(segment, &binary->segments) {
        struct cursor in = cursor_over(binary_bytes_at(binary, segment->address), false);
        cursor_span(&in, -segment->address % sizeof function);
        while (in.left >= sizeof function) {
            if (cursor_u64(&in) == function)
                return true;
        }
    }
    return false;
}

static uint64_t end_of_sole_reference(const struct binary *binary, uint64_t function)
{
    uint64_t end = 0;
    unsigned count = 0;
    VEC_FOR(segment, &binary->segments) {
        if (segment->flags & PF_X)
            count += binary->arch->count_references(binary_bytes_at(binary, segment->address),
                                                    segment->address, binary_is_fixed(binary),
                                                    function, &end);
    }
    return count == 1 ? end : 0;
}

static uint64_t find_sole_caller(struct code_cache *code, struct binary *binary, uint64_t function)
{
    uint64_t end =
        is_address_stored(binary, function) ? 0 : end_of_sole_reference(binary, function);
    struct function_code *caller = end ? code_cache_function(code, binary, end - 1) : NULL;
    uint32_t index = caller ? flow_graph_holding(&caller->graph, end - 1) : NOT_FOUND;
    if (index == NOT_FOUND)
        return 0;
    const struct instruction *call = &caller->graph.instructions.items[index];
    return call->flow == FLOW_CALL && call->target == function ? end : 0;
}

uint64_t sole_caller_of(struct sole_callers *callers, struct binary *binary, uint64_t pc)
{
    struct range function;
    if (!binary_function_at(binary, pc, &function))
        return 0;
    bool is_new = false;
    struct code_place key = {binary, function.start};
    struct known_caller *known = table_insert(&callers->known, &key, &is_new);
    if (is_new)
        known->return_address = find_sole_caller(callers->code, binary, function.start);
    return known->return_address;
}
