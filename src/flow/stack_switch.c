#include "flow/stack_switch.h"

static bool switches_stack(const struct arch *arch, const struct instruction *instruction)
{
    uint64_t own = REGISTER_BIT(arch->sp) | REGISTER_BIT(arch->fp);
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->target != arch->sp || effect->operation != OPERATION_COPY)
            continue;
        uint8_t source = effect->a.kind == OPERAND_REGISTER
                             ? effect->a.reg
                             : instruction->accesses[effect->a.access].at.base;
        return !(own & REGISTER_BIT(source));
    }
    return false;
}

/* On arm64 libgcc has one epilogue for both ends. It adds a register to the stack pointer, and
 * the paths that return to their caller clear that first. NO_REGISTER if there is none. */
static uint8_t distance_register(const struct flow_graph *graph)
{
    VEC_FOR(instruction, &graph->instructions) {
        const struct effect *effect = instruction->effects;
        if (instruction->effect_count && effect->target == graph->arch->sp &&
            effect->operation == OPERATION_ADD && effect->b.kind == OPERAND_REGISTER)
            return effect->b.reg;
    }
    return NO_REGISTER;
}

static bool adds_distance(const struct arch *arch, const struct instruction *instruction,
                          uint8_t distance)
{
    const struct effect *effect = instruction->effects;
    return instruction->effect_count && effect->target == arch->sp &&
           effect->b.kind == OPERAND_REGISTER && effect->b.reg == distance;
}

static bool clears(const struct flow_graph *graph, const struct block *block, uint8_t reg)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        const struct effect *effect = instruction->effects;
        if (instruction->effect_count && effect->target == reg &&
            effect->operation == OPERATION_COPY && effect->a.kind == OPERAND_CONSTANT &&
            !effect->a.constant)
            return true;
    }
    return false;
}

/* Whether the block ends by taking another stack pointer and going to the code that owns it. */
static bool leaves_for_other_stack(const struct flow_graph *graph, const struct block *block,
                                   bool may_return, uint8_t distance)
{
    if (block->first == block->end)
        return false;
    enum flow exit = graph->instructions.items[block->end - 1].flow;
    if (exit != FLOW_INDIRECT_JUMP && !(may_return && exit == FLOW_RETURN))
        return false;
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        if (switches_stack(graph->arch, instruction) ||
            adds_distance(graph->arch, instruction, distance))
            return true;
    }
    return false;
}

bool must_switch_stack(const struct function_code *function, uint64_t pc, bool may_return)
{
    const struct flow_graph *graph = &function->graph;
    uint32_t index = flow_graph_holding(graph, pc);
    uint8_t distance = may_return ? distance_register(graph) : NO_REGISTER;
    bool can_switch = false;
    VEC_FOR(block, &graph->blocks)
        can_switch |= leaves_for_other_stack(graph, block, may_return, distance);
    if (index == NOT_FOUND || !can_switch)
        return false;
    OWNED_MEMORY bool *is_seen = allocate(graph->blocks.count, sizeof *is_seen);
    OWNED_MEMORY uint32_t *pending = allocate(graph->blocks.count, sizeof *pending);
    size_t count = 0;
    bool has_switch = false;
    pending[count++] = graph->block_of[index];
    is_seen[pending[0]] = true;
    while (count) {
        uint32_t number = pending[--count];
        const struct block *block = &graph->blocks.items[number];
        if (block->first == block->end || clears(graph, block, distance))
            return false;
        if (leaves_for_other_stack(graph, block, may_return, distance)) {
            has_switch = true;
            continue;
        }
        unsigned ways = 0;
        VEC_FOR(edge, &graph->edges) {
            ways += edge->from == number;
            if (edge->from == number && !is_seen[edge->to])
                pending[count++] = edge->to;
            is_seen[edge->to] |= edge->from == number;
        }
        if (ways < 1U + (graph->instructions.items[block->end - 1].flow == FLOW_BRANCH))
            return false;
    }
    return has_switch;
}
