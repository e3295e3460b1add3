#include "flow/slice.h"

#include "flow/chase.h"

#define ADDRESS_DEPTH 14
#define ADDRESS_NODES 56
#define RELATIVE_DEPTH 6
#define PATH_DEPTH 4
#define PATH_NODES 48

struct slicer {
    struct slice *slice;
    const struct dataflow *flow;
    const uint32_t *state;
    uint32_t values[MAX_SLICE_NODES]; /* by node */
};

static uint8_t node_of(const struct slicer *slicer, uint32_t value)
{
    for (size_t i = 0; i < slicer->slice->nodes.count; i++) {
        if (slicer->values[i] == value)
            return (uint8_t)i;
    }
    return NO_NODE;
}

/* Past the depth or the node limit a value is taken as it is, with no operands. Each level may
 * then add two more nodes, which the limit must leave room for. */
static uint8_t add_tree(struct slicer *slicer, uint32_t number, unsigned depth, size_t limit)
{
    uint8_t existing = node_of(slicer, number);
    if (existing != NO_NODE)
        return existing;
    const struct value *value = &slicer->flow->values.items[number];
    struct node node = {value->constant, value->kind, value->operation, value->width, NO_NODE,
                        NO_NODE,         false};
    unsigned operands = value_operand_count(value);
    if (operands && (!depth || slicer->slice->nodes.count >= limit)) {
        node.kind = VALUE_UNKNOWN;
    } else if (operands) {
        node.a = add_tree(slicer, value->a, depth - 1, limit);
        node.b = operands == 2 ? add_tree(slicer, value->b, depth - 1, limit) : NO_NODE;
        node.is_unchanged =
            value->kind == VALUE_LOAD && value->b == slicer->state[slicer->flow->memory_location];
    }
    slicer->values[slicer->slice->nodes.count] = number;
    vec_push(&slicer->slice->nodes, node);
    return (uint8_t)(slicer->slice->nodes.count - 1);
}

/* Whether the value is computed from a node, so that it may be worked back to it. */
static bool is_related(const struct slicer *slicer, uint32_t number, unsigned depth)
{
    const struct value *value = &slicer->flow->values.items[number];
    if (value->kind != VALUE_CONSTANT && node_of(slicer, number) != NO_NODE)
        return true;
    unsigned operands = depth && value->kind != VALUE_CALL ? value_operand_count(value) : 0;
    return (operands > 0 && is_related(slicer, value->a, depth - 1)) ||
           (operands > 1 && is_related(slicer, value->b, depth - 1));
}

static void add_relatives(struct slicer *slicer)
{
    const size_t limit = MAX_SLICE_NODES - 2 * RELATIVE_DEPTH - 2;
    for (uint32_t location = 0; location < slicer->flow->location_count; location++) {
        uint32_t value = slicer->state[location];
        if (value && slicer->slice->nodes.count < limit &&
            is_related(slicer, value, RELATIVE_DEPTH))
            add_tree(slicer, value, RELATIVE_DEPTH, limit);
    }
}

static void add_bindings(struct slicer *slicer, struct frame_position position)
{
    const struct dataflow *flow = slicer->flow;
    const struct arch *arch = flow->graph->arch;
    for (uint32_t location = 0; location < flow->location_count; location++) {
        struct binding binding = {.node = node_of(slicer, slicer->state[location]),
                                  .reg = (uint8_t)location};
        if (binding.node == NO_NODE || location == flow->memory_location)
            continue;
        if (location >= flow->first_slot_location) {
            const struct slot *slot =
                &flow->frame.slots.items[location - flow->first_slot_location];
            struct address_form form;
            if (!frame_address_of(arch, position, slot->offset, &form))
                continue;
            binding.reg = form.base;
            binding.stack_offset = (int32_t)form.displacement;
            binding.stack_width = slot->width;
        }
        vec_push(&slicer->slice->bindings, binding);
    }
}

/* The node that the address is computed from and that the load feeds, or NO_NODE. */
static uint8_t find_chase_link(const struct slicer *slicer, uint8_t index, uint32_t load)
{
    const struct node *node = &slicer->slice->nodes.items[index];
    if (node->kind == VALUE_PHI || node->kind == VALUE_LOAD)
        return chase_has_link(slicer->flow, load, slicer->values[index]) ? index : NO_NODE;
    if (node->a == NO_NODE || node->kind == VALUE_CALL)
        return NO_NODE;
    uint8_t link = find_chase_link(slicer, node->a, load);
    return link == NO_NODE && node->b != NO_NODE ? find_chase_link(slicer, node->b, load) : link;
}

static void find_chase(struct slicer *slicer, uint32_t instruction)
{
    struct slice *slice = slicer->slice;
    for (size_t i = slice->address_node + 1U; i < slice->nodes.count; i++) {
        const struct value *value = &slicer->flow->values.items[slicer->values[i]];
        if (value->kind == VALUE_LOAD && value->instruction == instruction) {
            slice->chase_load = (uint8_t)i;
            slice->chase_link = find_chase_link(slicer, slice->address_node, slicer->values[i]);
        }
    }
}

static void add_value_and_bindings(struct slicer *slicer, uint32_t value, uint32_t at,
                                   bool is_after)
{
    const struct frame_layout *frame = &slicer->flow->frame;
    OWNED_MEMORY uint32_t *state = dataflow_state(slicer->flow, at, is_after);
    slicer->state = state;
    *slicer->slice = (struct slice){.chase_load = NO_NODE, .chase_link = NO_NODE};
    slicer->slice->address_node = add_tree(slicer, value, ADDRESS_DEPTH, ADDRESS_NODES);
    add_relatives(slicer);
    add_bindings(slicer, is_after ? frame->after[at] : frame->before[at]);
    slicer->state = NULL;
}

void slice_build(struct slice *slice, const struct dataflow *flow, uint32_t instruction,
                 unsigned access, uint32_t at, bool is_after)
{
    struct slicer slicer = {.slice = slice, .flow = flow};
    add_value_and_bindings(&slicer, flow->addresses[instruction][access], at, is_after);
    find_chase(&slicer, instruction);
}

void slice_build_value(struct slice *slice, const struct dataflow *flow, uint32_t value,
                       uint32_t at, bool is_after)
{
    add_value_and_bindings(&(struct slicer){.slice = slice, .flow = flow}, value, at, is_after);
}

void slice_build_edge_phis(struct slice *slice, const struct dataflow *flow, uint32_t last,
                           uint32_t next)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, last, true);
    OWNED_MEMORY uint32_t *joined = dataflow_state(flow, next, false);
    struct slicer slicer = {.slice = slice, .flow = flow, .state = state};
    *slice = (struct slice){.address_node = NO_NODE, .chase_load = NO_NODE, .chase_link = NO_NODE};
    for (uint32_t location = 0; location < flow->location_count; location++) {
        if (state[location] != joined[location] && slice->nodes.count < PATH_NODES)
            add_tree(&slicer, state[location], PATH_DEPTH, PATH_NODES);
    }
    add_bindings(&slicer, flow->frame.after[last]);
}

void slice_clear(struct slice *slice)
{
    vec_clear(&slice->nodes);
    vec_clear(&slice->bindings);
}
