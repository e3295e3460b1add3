#include "flow/dependence.h"

#include "base/number.h"

#define MAX_VALUES 128

/** The values that one is computed from, itself first. */
struct sources {
    uint32_t values[MAX_VALUES];
    unsigned count;
    bool is_partial; /* there are more, or some are not known */
};

static void add_source(struct sources *sources, uint32_t value)
{
    for (unsigned i = 0; i < sources->count; i++) {
        if (sources->values[i] == value)
            return;
    }
    if (value == NO_VALUE || sources->count == MAX_VALUES)
        sources->is_partial = true;
    else
        sources->values[sources->count++] = value;
}

/* The model gives no effect for a division or a rotation, but does say what they read. */
static void add_inputs(struct sources *sources, const struct dataflow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    bool is_plain = instruction->flow == FLOW_NEXT && instruction->reads;
    for (unsigned i = 0; i < instruction->access_count; i++)
        is_plain &= frame_offset_of(flow->graph->arch, flow->frame.before[index],
                                    &instruction->accesses[i].at) != NO_OFFSET;
    sources->is_partial |= !is_plain;
    for (uint64_t left = is_plain ? instruction->reads : 0; left; left &= left - 1)
        add_source(sources, state[__builtin_ctzll(left)]);
}

static void add_operands(struct sources *sources, const struct dataflow *flow,
                         const struct value *value)
{
    if (value->kind == VALUE_UNKNOWN)
        add_inputs(sources, flow, value->instruction);
    for (uint32_t i = 0; value->kind == VALUE_PHI && i < value->b; i++)
        add_source(sources, flow->phi_operands.items[value->a + i]);
    sources->is_partial |= value->kind == VALUE_CALL;
    unsigned count = value->kind == VALUE_CALL ? 0 : value_operand_count(value);
    if (count > 0)
        add_source(sources, value->a);
    if (count > 1)
        add_source(sources, value->b);
}

/* With a loop, values from before it are not taken apart. */
static struct sources sources_of(const struct dataflow *flow, const struct loop *within,
                                 uint32_t value)
{
    struct sources sources = {0};
    add_source(&sources, value);
    for (unsigned i = 0; i < sources.count; i++) {
        if (!within || loop_has_value(*within, sources.values[i]))
            add_operands(&sources, flow, &flow->values.items[sources.values[i]]);
    }
    return sources;
}

bool depends_on_loop(struct loop loop, uint32_t value)
{
    struct sources sources = sources_of(loop.flow, NULL, value);
    for (unsigned i = 0; i < sources.count; i++) {
        enum value_kind kind = loop.flow->values.items[sources.values[i]].kind;
        if (kind != VALUE_CONSTANT && kind != VALUE_IN_IMAGE &&
            loop_has_value(loop, sources.values[i]))
            return true;
    }
    return false;
}

/* Any other phi, like a select, depends on a branch, and so perhaps on any load. */
static bool is_recurrence(struct loop loop, uint32_t phi)
{
    return loop.flow->graph->block_of[loop.flow->values.items[phi].instruction] == loop.header &&
           loop_phi_operand(loop, phi, true) != NO_VALUE;
}

static bool is_select(const struct value *value)
{
    return value->kind == VALUE_OPERATION && value->operation == OPERATION_SELECT;
}

static bool is_read_in_order(struct loop loop, uint32_t load)
{
    struct step address = step_of(loop, loop.flow->values.items[load].a);
    return address.kind == STEP_CONSTANT && magnitude(address.bytes) <= CACHE_LINE_BYTES &&
           step_of(loop, load).kind != STEP_IRREGULAR;
}

bool address_is_known_early(struct loop loop, uint32_t address)
{
    struct sources sources = sources_of(loop.flow, &loop, address);
    bool changes = false;
    for (unsigned i = 0; i < sources.count; i++) {
        uint32_t number = sources.values[i];
        const struct value *value = &loop.flow->values.items[number];
        if (!loop_has_value(loop, number))
            continue;
        if (is_select(value) || (value->kind == VALUE_PHI && !is_recurrence(loop, number)) ||
            (value->kind == VALUE_LOAD && !is_read_in_order(loop, number)))
            return false;
        changes |= value->kind == VALUE_PHI;
    }
    return changes && !sources.is_partial;
}

static bool is_picked_by_index(const struct dataflow *flow, uint32_t start)
{
    struct sources sources = sources_of(flow, NULL, start);
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *value = &flow->values.items[sources.values[i]];
        if (value->kind == VALUE_OPERATION &&
            (value->operation == OPERATION_MULTIPLY || value->operation == OPERATION_SHIFT_LEFT))
            return true;
    }
    return false;
}

/* A table's entries may also be taken in turn, by a pointer that an outer loop advances. */
static bool starts_from_table(struct loop loop, uint32_t start)
{
    struct loop outer = loop_parent(loop);
    return is_picked_by_index(loop.flow, start) ||
           (outer.header != NOT_FOUND && step_of(outer, start).kind == STEP_INDIRECT);
}

/* The one phi that the sources have in the loop, or NO_VALUE. */
static uint32_t sole_recurrence(struct loop loop, const struct sources *sources)
{
    uint32_t phi = NO_VALUE;
    for (unsigned i = 0; i < sources->count; i++) {
        const struct value *value = &loop.flow->values.items[sources->values[i]];
        if (!loop_has_value(loop, sources->values[i]))
            continue;
        if (is_select(value) || value->kind == VALUE_UNKNOWN || (value->kind == VALUE_PHI && phi))
            return NO_VALUE;
        phi = value->kind == VALUE_PHI ? sources->values[i] : phi;
    }
    return phi && !sources->is_partial && is_recurrence(loop, phi) ? phi : NO_VALUE;
}

bool address_follows_list(struct loop loop, uint32_t address)
{
    struct sources sources = sources_of(loop.flow, &loop, address);
    uint32_t node = sole_recurrence(loop, &sources);
    if (!node)
        return false;
    const struct value *next = &loop.flow->values.items[loop_phi_operand(loop, node, true)];
    while (next->kind == VALUE_SIGN_EXTENDED || next->kind == VALUE_ZERO_EXTENDED)
        next = &loop.flow->values.items[next->a];
    uint32_t start = loop_phi_operand(loop, node, false);
    return next->kind == VALUE_LOAD && start && !starts_from_table(loop, start);
}
