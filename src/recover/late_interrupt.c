#include "recover/late_interrupt.h"

/** How likely an access is to have stalled. */
enum suspicion {
    SUSPICION_NONE,  /* a stack slot, a constant or a scalar global, which is in the cache */
    SUSPICION_STORE, /* it stalls only once the store buffer is full */
    SUSPICION_LOAD,
    SUSPICION_SLOW, /* it takes long even if it hits */
};

struct search {
    struct point_cache *points;
    struct binary *binary;
    unsigned slots_left;
    struct stall here, *best; /* `here` is at the end of the run of code being searched */
    enum suspicion best_suspicion;
    uint64_t feeding; /* registers from which a later access gets its address */
};

static enum suspicion suspicion_of(const struct predecessor *accessor)
{
    const struct sliced_access *access = &accessor->accesses[0];
    const struct address_form *at = &access->operand->at;
    bool has_one_place =
        at->index == NO_REGISTER && !at->has_hidden_part &&
        (at->base == NO_REGISTER ||
         access->slice.nodes.items[access->slice.address_node].kind == VALUE_IN_IMAGE);
    if (accessor->instruction->is_slow)
        return SUSPICION_SLOW;
    if (access->shape.is_in_frame && at->index == NO_REGISTER)
        return SUSPICION_NONE;
    if (has_one_place || access->shape.op == OP_STORE)
        return access->shape.op & OP_STORE ? SUSPICION_STORE : SUSPICION_NONE;
    return SUSPICION_LOAD;
}

/* A group starts with the instruction that stalled, so of two that are alike the earlier is the
 * likelier. Not so across a loop's back edge: in a short loop every access would then win in turn.
 */
static void consider(struct search *search, const struct instruction *instruction,
                     unsigned distance, bool wins_ties)
{
    const struct program_point *point =
        point_of_earlier_access(search->points, search->binary, instruction->address, distance);
    /* Functions that overlap may decode the same bytes in two ways. */
    if (point->at_pc != instruction)
        return;
    const struct predecessor *accessor = &point->predecessors.items[0];
    enum suspicion suspicion = suspicion_of(accessor);
    if (!suspicion || suspicion + wins_ties <= search->best_suspicion)
        return;
    search->best_suspicion = suspicion;
    *search->best = search->here;
    search->best->accessor = accessor;
}

static void note_feeding(struct search *search, const struct instruction *instruction)
{
    uint64_t written = instruction_written_registers(instruction);
    if (search->feeding & written)
        search->feeding = (search->feeding & ~written) | instruction->reads;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct address_form *at = &instruction->accesses[i].at;
        search->feeding |= REGISTER_BIT(at->base) | REGISTER_BIT(at->index);
    }
}

static bool can_look_past(const struct instruction *instruction)
{
    return !instruction->is_repeated &&
           (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
            instruction->flow == FLOW_JUMP);
}

/* Returns whether the group may have begun before the run. */
static bool search_run(struct search *search, const struct predecessor *run)
{
    const struct predecessor *of_next_iteration = run->closes_loop ? search->best->accessor : NULL;
    for (unsigned distance = 0; distance < run->run_length; distance++) {
        const struct instruction *instruction = run->last - distance;
        if (!search->slots_left || !can_look_past(instruction))
            return false;
        /* An access that needs a load's result retires cycles after it, in another group. */
        if (instruction->access_count &&
            !(instruction_written_registers(instruction) & search->feeding))
            consider(search, instruction, distance, search->best->accessor != of_next_iteration);
        if (instruction->is_slow)
            return false;
        note_feeding(search, instruction);
        search->here.keeps_flags &= instruction->flags_change == FLAGS_KEPT;
        bool is_fused = instruction->flow == FLOW_BRANCH && distance + 1 < run->run_length &&
                        instruction[-1].can_fuse;
        search->slots_left -= !is_fused;
    }
    return search->slots_left;
}

/* Only a step by a constant is undone. Whatever else the instruction wrote becomes unknown. */
static void undo(const struct arch *arch, const struct instruction *instruction,
                 struct stall *state)
{
    struct registers *registers = &state->registers;
    uint64_t lost = instruction_written_registers(instruction);
    const struct effect *effect = &instruction->effects[0];
    if (instruction->effect_count == 1 && effect->width == WORD_BYTES &&
        (effect->operation == OPERATION_ADD || effect->operation == OPERATION_SUBTRACT) &&
        effect->a.kind == OPERAND_REGISTER && effect->a.reg == effect->target &&
        effect->b.kind == OPERAND_CONSTANT && registers_have(registers, effect->target)) {
        uint64_t step = (uint64_t)effect->b.constant;
        registers->values[effect->target] -= effect->operation == OPERATION_ADD ? step : -step;
        lost &= ~REGISTER_BIT(effect->target);
    }
    registers->valid &= ~lost;
    if (instruction->flags_change != FLAGS_KEPT)
        registers_forget_flags(arch, registers);
    for (unsigned i = 0; i < instruction->access_count; i++) {
        if (instruction->accesses[i].op & OP_STORE)
            state->state.stack.bytes = (struct span){0};
    }
}

/* A slice is valid only within one pass through a block: at a loop's head, its values begin to mean
 * the next iteration's. So the registers are taken back to the start of each block instead. */
bool late_interrupt_find_stall(struct point_cache *points, struct binary *binary, uint64_t pc,
                               unsigned skid, const struct sampled_state *state, struct stall *out)
{
    struct search search = {points, binary, skid + 1, .best = out};
    struct stall *here = &search.here;
    *here = (struct stall){NULL, *state, *state->registers, true, true};
    here->state.registers = &here->registers;
    out->accessor = NULL;
    for (;;) {
        const struct program_point *point = point_after_interrupt(points, binary, pc);
        const struct arch *arch = point->arch;
        bool is_certain = false;
        const struct predecessor *run =
            point->at_pc ? predecessor_choose(point, &here->state, &is_certain) : NULL;
        here->is_certain &= is_certain;
        /* Of several ways, only a loop's back edge is likely enough to be followed. */
        if (!run || !run->last || !(is_certain || run->closes_loop) || !search_run(&search, run))
            return out->accessor;
        for (unsigned distance = 0; distance < run->run_length; distance++)
            undo(arch, run->last - distance, here);
        pc = (run->last - (run->run_length - 1))->address;
    }
}
