#include "flow/stored_words.h"

#define MAX_INSTRUCTIONS_SEARCHED 96

static struct stored_word in_register(const struct dataflow *flow, uint32_t instruction,
                                      uint8_t reg)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, instruction, false);
    return (struct stored_word){WORD_VALUE, state[reg], instruction, 0};
}

static struct stored_word by_effect(const struct dataflow *flow, uint32_t instruction,
                                    const struct effect *effect)
{
    const struct operand *source = &effect->a;
    bool is_step = effect->operation == OPERATION_ADD || effect->operation == OPERATION_SUBTRACT;
    if (source->kind == OPERAND_LOADED && (is_step || effect->operation == OPERATION_COPY))
        return (struct stored_word){WORD_LOADED, flow->addresses[instruction][source->access],
                                    instruction, (unsigned)source->constant};
    if (effect->operation != OPERATION_COPY)
        return (struct stored_word){0};
    if (source->kind == OPERAND_REGISTER)
        return in_register(flow, instruction, source->reg);
    bool is_zero = source->kind == OPERAND_CONSTANT && !source->constant;
    return (struct stored_word){.kind = is_zero ? WORD_ZERO : WORD_UNKNOWN};
}

/* The one that always runs just before, or NOT_FOUND. */
static uint32_t previous_of(const struct flow_graph *graph, uint32_t instruction)
{
    const struct block *block = &graph->blocks.items[graph->block_of[instruction]];
    if (instruction > block->first)
        return instruction - 1;
    if (block->is_entry || block->edge_count != 1)
        return NOT_FOUND;
    const struct block *from = &graph->blocks.items[block_edges(graph, block)->from];
    return from->first < from->end ? from->end - 1 : NOT_FOUND;
}

static struct stored_word by_lanes(const struct dataflow *flow, uint32_t at, unsigned offset)
{
    const struct flow_graph *graph = flow->graph;
    struct lane lane = {LANE_MEMORY, .index = (uint8_t)(offset / WORD_BYTES)};
    for (unsigned i = 0; i < MAX_INSTRUCTIONS_SEARCHED && at != NOT_FOUND; i++) {
        const struct instruction *instruction = &graph->instructions.items[at];
        if (instruction->flow == FLOW_CALL)
            break;
        lane = graph->arch->lane_source(binary_bytes_at(graph->binary, instruction->address), lane);
        if (lane.kind == LANE_REGISTER)
            return in_register(flow, at, lane.reg);
        if (lane.kind == LANE_MEMORY)
            return (struct stored_word){WORD_LOADED, flow->addresses[at][0], at,
                                        lane.index * (unsigned)WORD_BYTES};
        if (lane.kind != LANE_VECTOR)
            break;
        at = previous_of(graph, at);
    }
    return (struct stored_word){.kind = lane.kind == LANE_ZERO ? WORD_ZERO : WORD_UNKNOWN};
}

struct stored_word stored_word_find(const struct dataflow *flow, uint32_t instruction,
                                    unsigned access, unsigned offset)
{
    const struct instruction *store = &flow->graph->instructions.items[instruction];
    for (const struct effect *effect = store->effects;
         effect < store->effects + store->effect_count; effect++) {
        if (effect->target == TARGET_MEMORY && effect->access == access &&
            effect->offset == offset && effect->width == WORD_BYTES)
            return by_effect(flow, instruction, effect);
    }
    bool is_whole =
        offset % WORD_BYTES == 0 && offset + WORD_BYTES <= store->accesses[access].width;
    return is_whole && !store->effect_count && flow->graph->arch->lane_source
               ? by_lanes(flow, instruction, offset)
               : (struct stored_word){0};
}
