#include "flow/overwrites.h"

#include "flow/stored_words.h"

/* How far from the load to look, in instructions. */
#define WINDOW 128
#define MAX_DEPTH 4

/* Unoptimised code loads a base again each time that it needs it. */
static bool is_same_value(const struct dataflow *flow, uint32_t first, uint32_t second,
                          unsigned depth)
{
    const struct value *values = flow->values.items, *a = &values[first], *b = &values[second];
    if (first == second)
        return true;
    if (!depth || a->kind != b->kind || a->operation != b->operation || a->constant != b->constant)
        return false;
    if (a->kind == VALUE_OPERATION && !is_same_value(flow, a->b, b->b, depth - 1))
        return false;
    if (a->kind == VALUE_OPERATION || a->kind == VALUE_LOAD)
        return is_same_value(flow, a->a, b->a, depth - 1);
    return a->kind == VALUE_CONSTANT || a->kind == VALUE_IN_IMAGE;
}

/* Whether a value is the other plus something, or is loaded through it. */
static bool comes_from(const struct dataflow *flow, uint32_t value, uint32_t source, unsigned depth)
{
    const struct value *at = &flow->values.items[value];
    if (is_same_value(flow, value, source, MAX_DEPTH))
        return true;
    if (!depth || (at->kind != VALUE_OPERATION && at->kind != VALUE_LOAD))
        return false;
    bool is_sum = at->kind == VALUE_OPERATION && at->operation == OPERATION_ADD;
    return comes_from(flow, at->a, source, depth - 1) ||
           (is_sum && comes_from(flow, at->b, source, depth - 1));
}

enum overwrite overwrite_of_load(const struct dataflow *flow, uint32_t load)
{
    const struct value *value = &flow->values.items[load];
    uint32_t first = value->instruction - MIN(value->instruction, WINDOW);
    uint32_t end = (uint32_t)MIN(value->instruction + WINDOW, flow->graph->instructions.count);
    enum overwrite found = NOT_OVERWRITTEN;
    for (uint32_t i = first; i < end; i++) {
        const struct instruction *store = &flow->graph->instructions.items[i];
        if (!store->access_count || !(store->accesses[0].op & OP_STORE) ||
            !is_same_value(flow, flow->addresses[i][0], value->a, MAX_DEPTH))
            continue;
        found = OVERWRITTEN;
        struct stored_word word = stored_word_find(flow, i, 0, 0);
        if (store->accesses[0].op == OP_MODIFY ||
            (word.kind == WORD_VALUE && comes_from(flow, word.value, load, MAX_DEPTH)))
            return ADVANCED;
    }
    return found;
}
