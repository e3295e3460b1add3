#include "flow/dataflow_phis.h"

struct settling {
    struct dataflow *flow;
    const uint32_t *exits;
    uint32_t *replacement; /* by value; itself if it stays */
};

static uint32_t survivor(const struct settling *settling, uint32_t value)
{
    uint32_t *replacement = settling->replacement;
    while (replacement[value] != value)
        value = replacement[value] = replacement[replacement[value]];
    return value;
}

static uint32_t incoming(const struct settling *settling, const struct value *merge, uint32_t edge)
{
    const struct flow_graph *graph = settling->flow->graph;
    size_t from = block_edges(graph, &graph->blocks.items[merge->b])[edge].from;
    return survivor(settling,
                    settling->exits[from * settling->flow->place_count + (size_t)merge->constant]);
}

/* The one value besides itself that reaches a merge, or the merge if there are several. */
static uint32_t only_operand(const struct settling *settling, uint32_t number)
{
    struct value *merge = &settling->flow->values.items[number];
    const struct block *block = &settling->flow->graph->blocks.items[merge->b];
    uint32_t only = number;
    for (uint32_t edge = 0; edge < block->edge_count; edge++) {
        uint32_t operand = incoming(settling, merge, edge);
        if (operand == number || operand == only)
            continue;
        if (only != number || block->is_entry)
            return number;
        only = operand;
    }
    /* A loop back to where the function is entered left this place alone. */
    if (block->is_entry)
        *merge = (struct value){.kind = merge->b ? VALUE_UNKNOWN : VALUE_ENTRY,
                                .constant = merge->constant};
    return only;
}

static void remove_trivial_phis(const struct settling *settling)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = 0; i < settling->flow->values.count; i++) {
            if (settling->flow->values.items[i].kind != VALUE_PHI || settling->replacement[i] != i)
                continue;
            settling->replacement[i] = only_operand(settling, i);
            has_changed |= settling->replacement[i] != i;
        }
    }
}

static void list_operands(const struct settling *settling, struct value *merge)
{
    struct dataflow *flow = settling->flow;
    const struct block *block = &flow->graph->blocks.items[merge->b];
    uint32_t first = (uint32_t)flow->merged.count;
    if (block->is_entry)
        vec_push(&flow->merged, NO_VALUE);
    for (uint32_t edge = 0; edge < block->edge_count; edge++) {
        uint32_t operand = incoming(settling, merge, edge);
        if (flow->merged.count == first || *vec_last(&flow->merged) != operand)
            vec_push(&flow->merged, operand);
    }
    merge->a = first;
    merge->b = (uint32_t)flow->merged.count - first;
}

/* Closes the gaps that the removed merges left. Returns the new number of each old value. */
static uint32_t *compact(const struct settling *settling)
{
    struct dataflow *flow = settling->flow;
    size_t old_count = flow->values.count;
    uint32_t *numbers = allocate(old_count, sizeof *numbers), kept = 0;
    for (uint32_t i = 0; i < old_count; i++) {
        if (settling->replacement[i] != i)
            continue;
        if (flow->values.items[i].kind == VALUE_PHI)
            list_operands(settling, &flow->values.items[i]);
        flow->values.items[kept] = flow->values.items[i];
        numbers[i] = kept++;
    }
    for (uint32_t i = 0; i < old_count; i++)
        numbers[i] = numbers[survivor(settling, i)];
    flow->values.items = reallocate(flow->values.items, kept, sizeof(struct value));
    flow->values.count = flow->values.capacity = kept;
    return numbers;
}

static void renumber(uint32_t *values, size_t count, const uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++)
        values[i] = numbers[values[i]];
}

void dataflow_simplify_phis(struct dataflow *flow, const uint32_t *exits)
{
    OWNED_MEMORY uint32_t *replacement = allocate(flow->values.count, sizeof *replacement);
    for (uint32_t i = 0; i < flow->values.count; i++)
        replacement[i] = i;
    struct settling settling = {flow, exits, replacement};
    remove_trivial_phis(&settling);

    OWNED_MEMORY uint32_t *numbers = compact(&settling);
    VEC_FOR(value, &flow->values) {
        if (value->kind != VALUE_PHI) {
            value->a = numbers[value->a];
            value->b = numbers[value->b];
        }
    }
    VEC_FOR(assignment, &flow->assignments)
        assignment->value = numbers[assignment->value];
    for (size_t i = 0; i < flow->graph->instructions.count; i++)
        renumber(flow->addresses[i], COUNT_OF(flow->addresses[i]), numbers);
    renumber(flow->merged.items, flow->merged.count, numbers);
    renumber(flow->block_entries, flow->graph->blocks.count * flow->place_count, numbers);
}
