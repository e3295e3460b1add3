#include "flow/carving.h"

#include "base/number.h"
#include "flow/slot_sources.h"

#define WORD_BYTES 8
#define MAX_SOURCES 96
#define MAX_ADDRESS_DEPTH 6
#define MAX_PHI_OPERANDS 4
/* A larger constant in a size is a chunk's size, and no header's. */
#define MAX_HEADER_BYTES 511

/** A value, and those that it is a sum, a multiple or a choice of. */
struct sources {
    uint32_t all[MAX_SOURCES];
    unsigned count;
};

struct carving carving_make(const struct dataflow *flow)
{
    return (struct carving){flow, slot_sources_find(flow), .takes_slot_counts = false};
}

void carving_clear(struct carving *carving)
{
    free(TAKE(carving->slot_sources));
}

static uint32_t past_slot(const struct carving *carving, uint32_t value)
{
    return carving->slot_sources[value] ? carving->slot_sources[value] : value;
}

static bool sources_have(const struct sources *sources, uint32_t value)
{
    for (unsigned i = 0; i < sources->count; i++) {
        if (sources->all[i] == value)
            return true;
    }
    return false;
}

static void add_source(struct sources *sources, uint32_t value)
{
    if (value && sources->count < MAX_SOURCES && !sources_have(sources, value))
        sources->all[sources->count++] = value;
}

static struct sources sources_of(const struct carving *carving, uint32_t root)
{
    const struct dataflow *flow = carving->flow;
    struct sources sources = {0};
    add_source(&sources, root);
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *values = flow->values.items, *value = &values[sources.all[i]];
        add_source(&sources, carving->slot_sources[sources.all[i]]);
        for (uint32_t j = 0; value->kind == VALUE_PHI && j < value->b; j++)
            add_source(&sources, flow->phi_operands.items[value->a + j]);
        if (value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED)
            add_source(&sources, value->a);
        if (value->kind == VALUE_OPERATION &&
            (value->operation != OPERATION_MULTIPLY || carving->takes_slot_counts ||
             values[value->b].kind == VALUE_CONSTANT)) {
            add_source(&sources, value->a);
            add_source(&sources, value->b);
        }
    }
    return sources;
}

/* Unoptimised code works an address out again for each use. The second may be in either of two
 * chunks. */
static bool is_alike(const struct carving *carving, uint32_t first, uint32_t second, unsigned depth)
{
    const struct dataflow *flow = carving->flow;
    first = past_slot(carving, first);
    second = past_slot(carving, second);
    if (first == second || !depth)
        return first && first == second;
    const struct value *a = &flow->values.items[first], *b = &flow->values.items[second];
    for (uint32_t i = 0; b->kind == VALUE_PHI && i < MIN(b->b, MAX_PHI_OPERANDS); i++) {
        if (is_alike(carving, first, flow->phi_operands.items[b->a + i], depth - 1))
            return true;
    }
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case VALUE_CONSTANT:
    case VALUE_IN_IMAGE:
    case VALUE_THREAD_POINTER:
        return a->constant == b->constant;
    case VALUE_LOAD:
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
        return is_alike(carving, a->a, b->a, depth - 1);
    case VALUE_OPERATION:
        return a->operation == b->operation && is_alike(carving, a->a, b->a, depth - 1) &&
               is_alike(carving, a->b, b->b, depth - 1);
    default:
        return false;
    }
}

static bool comes_from_word(const struct carving *carving, uint32_t root, uint32_t address)
{
    const struct dataflow *flow = carving->flow;
    struct sources sources = sources_of(carving, root);
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *load = &flow->values.items[sources.all[i]];
        if (load->kind == VALUE_LOAD && is_alike(carving, load->a, address, MAX_ADDRESS_DEPTH))
            return true;
    }
    return false;
}

static const struct effect *store_outside_frame(const struct dataflow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    const struct effect *effect = &instruction->effects[0];
    bool is_store = instruction->effect_count && instruction->access_count == 1 &&
                    effect->target == TARGET_MEMORY && effect->width >= WORD_BYTES / 2;
    return is_store && frame_offset_of(flow->graph->arch, flow->frame.before[index],
                                       &instruction->accesses[0].at) == NO_OFFSET
               ? effect
               : NULL;
}

static uint32_t value_stored_at(const struct dataflow *flow, uint32_t index,
                                const struct effect *store)
{
    if (store->operation != OPERATION_COPY || store->a.kind != OPERAND_REGISTER)
        return NO_VALUE;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    return state[store->a.reg];
}

static bool may_be_step(const struct carving *carving, int64_t constant)
{
    return magnitude(constant) != 1 || carving->takes_slot_counts;
}

bool carving_advances_at(const struct carving *carving, uint32_t instruction)
{
    const struct dataflow *flow = carving->flow;
    const struct effect *store = store_outside_frame(flow, instruction);
    if (!store)
        return false;
    if (store->operation == OPERATION_ADD || store->operation == OPERATION_SUBTRACT)
        return store->b.kind != OPERAND_CONSTANT || may_be_step(carving, store->b.constant);
    uint32_t address = flow->addresses[instruction][0];
    struct sources sources = sources_of(carving, value_stored_at(flow, instruction, store));
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *value = &flow->values.items[sources.all[i]];
        bool is_sum = value->kind == VALUE_OPERATION &&
                      (value->operation == OPERATION_ADD || value->operation == OPERATION_SUBTRACT);
        if (is_sum && flow->values.items[value->b].kind == VALUE_CONSTANT)
            is_sum = may_be_step(carving, flow->values.items[value->b].constant);
        if ((is_sum && comes_from_word(carving, sources.all[i], address)) ||
            (value->kind == VALUE_LOAD && value->width == WORD_BYTES &&
             comes_from_word(carving, value->a, address)))
            return true;
    }
    return false;
}

static uint32_t value_returned_at(const struct dataflow *flow, uint32_t index)
{
    if (flow->graph->instructions.items[index].flow != FLOW_RETURN)
        return NO_VALUE;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    return state[flow->graph->arch->result];
}

bool carving_hands_out_at(const struct carving *carving, uint32_t instruction)
{
    const struct dataflow *flow = carving->flow;
    if (!carving_advances_at(carving, instruction))
        return false;
    uint32_t address = flow->addresses[instruction][0];
    for (uint32_t i = 0; i < flow->graph->instructions.count; i++) {
        uint32_t result = value_returned_at(flow, i);
        if (result && comes_from_word(carving, result, address))
            return true;
    }
    return false;
}

bool carving_keeps_the_rest(const struct carving *carving)
{
    const struct dataflow *flow = carving->flow;
    struct sources results = {0};
    for (uint32_t i = 0; i < flow->graph->instructions.count; i++) {
        struct sources sources = sources_of(carving, value_returned_at(flow, i));
        for (unsigned j = 0; j < sources.count; j++) {
            if (flow->values.items[sources.all[j]].kind == VALUE_CALL)
                add_source(&results, sources.all[j]);
        }
    }
    for (uint32_t i = 0; results.count && i < flow->graph->instructions.count; i++) {
        const struct effect *store = store_outside_frame(flow, i);
        const struct value *sum = &flow->values.items[store ? value_stored_at(flow, i, store) : 0];
        if (sum->kind == VALUE_OPERATION && sum->operation == OPERATION_ADD &&
            ((sources_have(&results, sum->a) && carving_arguments_in(carving, sum->b)) ||
             (sources_have(&results, sum->b) && carving_arguments_in(carving, sum->a))))
            return true;
    }
    return false;
}

bool carving_may_be_chunk_size(const struct carving *carving, uint32_t value)
{
    struct sources sources = sources_of(carving, value);
    unsigned loads = 0, others = 0;
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *source = &carving->flow->values.items[sources.all[i]];
        if (source->kind == VALUE_CONSTANT && source->constant > MAX_HEADER_BYTES &&
            source->constant < INT32_MAX)
            return true;
        loads += source->kind == VALUE_LOAD && !carving->slot_sources[sources.all[i]];
        others += source->kind == VALUE_ENTRY || source->kind == VALUE_CALL ||
                  source->kind == VALUE_UNKNOWN ||
                  (source->kind == VALUE_OPERATION && source->operation != OPERATION_ADD);
    }
    return loads == 1 && !others;
}

static unsigned argument_bit(const struct arch *arch, int64_t location)
{
    for (unsigned i = 0; i < arch->argument_count; i++) {
        if (arch->arguments[i] == location)
            return 1U << i;
    }
    return 0;
}

static bool keeps_the_size(const struct dataflow *flow, const struct value *value)
{
    const struct value *values = flow->values.items;
    if (value->kind == VALUE_CONSTANT)
        return magnitude(value->constant) <= MAX_HEADER_BYTES;
    if (value->kind == VALUE_OPERATION && value->operation == OPERATION_MULTIPLY)
        return values[value->a].kind == VALUE_ENTRY && values[value->b].kind == VALUE_ENTRY;
    if (value->kind == VALUE_OPERATION)
        return value->operation != OPERATION_SHIFT_LEFT;
    return value->kind == VALUE_PHI || value->kind == VALUE_ENTRY ||
           value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED;
}

unsigned carving_arguments_in(const struct carving *carving, uint32_t value)
{
    const struct dataflow *flow = carving->flow;
    struct sources sources = sources_of(carving, value);
    unsigned arguments = 0;
    for (unsigned i = 0; i < sources.count; i++) {
        const struct value *source = &flow->values.items[sources.all[i]];
        if (!carving->slot_sources[sources.all[i]] && !keeps_the_size(flow, source))
            return 0;
        if (source->kind == VALUE_ENTRY)
            arguments |= argument_bit(flow->graph->arch, source->constant);
        if (source->kind == VALUE_OPERATION && source->operation == OPERATION_MULTIPLY)
            arguments |=
                carving_arguments_in(carving, source->a) | carving_arguments_in(carving, source->b);
    }
    return arguments;
}
