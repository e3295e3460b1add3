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

static struct span segment_bytes(const struct binary *binary, const struct segment *segment)
{
    return binary_bytes_at(binary, segment->address);
}

/* Pointers, relocations and exported symbols all hold the address itself, as an aligned word. Code
 * holds it anywhere, but only where it is linked for a fixed place. */
static bool is_address_taken(const struct binary *binary, uint64_t function)
{
    uint32_t low_half = (uint32_t)function;
    VEC_FOR(segment, &binary->segments) {
        struct span bytes = segment_bytes(binary, segment);
        if (segment->flags & PF_X && binary->file->header.e_type == ET_EXEC && bytes.size &&
            memmem(bytes.bytes, bytes.size, &low_half, sizeof low_half))
            return true;
        struct cursor in = cursor_over(bytes, false);
        cursor_span(&in, -segment->address % sizeof function);
        while (in.left >= sizeof function) {
            if (cursor_u64(&in) == function)
                return true;
        }
    }
    return false;
}

/* Every four bytes of code are read as a distance, so this errs only towards too many. */
static uint64_t end_of_sole_reference(const struct binary *binary, uint64_t function)
{
    uint64_t found = 0;
    VEC_FOR(segment, &binary->segments) {
        struct span code = segment_bytes(binary, segment);
        int32_t distance;
        for (size_t end = sizeof distance; segment->flags & PF_X && end <= code.size; end++) {
            memcpy(&distance, code.bytes + end - sizeof distance, sizeof distance);
            if (segment->address + end + (uint64_t)distance != function)
                continue;
            if (found)
                return 0;
            found = segment->address + end;
        }
    }
    return found;
}

static bool is_near_jump_target(const struct arch *arch, const struct binary *binary,
                                uint64_t function)
{
    for (uint64_t at = function - arch->near_jump_bytes; at != function + arch->near_jump_bytes;
         at++) {
        struct span code = binary_bytes_at(binary, at);
        if (code.size && arch->jump_target(code, at, false) == function)
            return true;
    }
    return false;
}

static uint64_t find_sole_caller(struct code_cache *code, struct binary *binary, uint64_t function)
{
    uint64_t end = is_address_taken(binary, function) ? 0 : end_of_sole_reference(binary, function);
    struct function_code *caller = end ? code_cache_function(code, binary, end - 1) : NULL;
    uint32_t index = caller ? flow_graph_holding(&caller->graph, end - 1) : NOT_FOUND;
    if (index == NOT_FOUND || is_near_jump_target(caller->graph.arch, binary, function))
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
