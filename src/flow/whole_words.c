#include "flow/whole_words.h"

#define MAX_OPEN_SLOTS 128

struct finder {
    const struct dataflow *flow;
    const struct arch *arch;
    struct whole_words *words;
    bool *is_word;      /* by value */
    VEC(uint32_t) phis; /* words whose operands are still to be marked */
    VEC(uint32_t) open; /* the slots that have no end yet */
};

static bool is_callers_own(const struct finder *finder, uint32_t number)
{
    const struct value *value = &finder->flow->values.items[number];
    const struct arch *arch = finder->arch;
    if (value->kind != VALUE_ENTRY || value->constant >= finder->flow->memory_location)
        return false;
    return value->constant != arch->sp &&
           !memchr(arch->arguments, (int)value->constant, arch->argument_count);
}

static bool is_narrow(const struct value *value)
{
    return value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED ||
           (value->kind == VALUE_LOAD && value->width < WORD_BYTES);
}

static void mark(struct finder *finder, uint32_t number)
{
    const struct value *value = &finder->flow->values.items[number];
    if (number == NO_VALUE || finder->is_word[number] || is_narrow(value) ||
        is_callers_own(finder, number))
        return;
    finder->is_word[number] = true;
    if (value->kind == VALUE_PHI)
        vec_push(&finder->phis, number);
}

static void mark_register(struct finder *finder, const uint32_t *state, uint8_t number)
{
    if (finder->arch->general_registers & REGISTER_BIT(number))
        mark(finder, state[number]);
}

static void mark_uses(struct finder *finder, uint32_t index, const uint32_t *state)
{
    const struct instruction *instruction = &finder->flow->graph->instructions.items[index];
    for (unsigned i = 0; i < instruction->access_count; i++) {
        mark_register(finder, state, instruction->accesses[i].at.base);
        mark_register(finder, state, instruction->accesses[i].at.index);
    }
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        const struct operand *operands[] = {&effect->a, &effect->b};
        for (size_t j = 0; j < COUNT_OF(operands) && effect->width == WORD_BYTES; j++) {
            const struct operand *operand = operands[j];
            if (operand->kind == OPERAND_REGISTER && operand->width == WORD_BYTES) {
                mark_register(finder, state, operand->reg);
            } else if (operand->kind == OPERAND_ADDRESS) {
                mark_register(finder, state, instruction->accesses[operand->access].at.base);
                mark_register(finder, state, instruction->accesses[operand->access].at.index);
            }
        }
    }
}

static void mark_definitions(struct finder *finder)
{
    for (uint32_t i = 0; i < finder->flow->values.count; i++) {
        enum value_kind kind = finder->flow->values.items[i].kind;
        if (kind != VALUE_UNKNOWN && kind != VALUE_ENTRY && kind != VALUE_CALL && kind != VALUE_PHI)
            mark(finder, i);
    }
}

static void mark_phi_operands(struct finder *finder)
{
    while (finder->phis.count) {
        const struct value *phi = &finder->flow->values.items[vec_pop(&finder->phis)];
        for (uint32_t i = 0; i < phi->b; i++)
            mark(finder, finder->flow->phi_operands.items[phi->a + i]);
    }
}

/* Ends the slots that an access overlaps, except for the one that it goes to as a word. */
static void note_frame_access(struct finder *finder, uint32_t index, int32_t offset, unsigned width,
                              bool is_word)
{
    bool is_open = false;
    for (size_t i = finder->open.count; i > 0; i--) {
        struct word_slot *slot = &finder->words->slots.items[finder->open.items[i - 1]];
        if (is_word && slot->offset == offset) {
            is_open = true;
        } else if (slot->offset < (int64_t)offset + width && offset < slot->offset + WORD_BYTES) {
            slot->end = index + 1;
            vec_remove(&finder->open, i - 1, 1);
        }
    }
    if (!is_word || is_open || finder->open.count == MAX_OPEN_SLOTS)
        return;
    vec_push(&finder->open, (uint32_t)finder->words->slots.count);
    vec_push(&finder->words->slots, (struct word_slot){offset, index + 1, UINT32_MAX});
}

static void note_slots(struct finder *finder, uint32_t index, const uint32_t *state)
{
    const struct instruction *instruction = &finder->flow->graph->instructions.items[index];
    struct frame_position position = finder->flow->frame.before[index];
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        int32_t offset = frame_offset_of(finder->arch, position, &access->at);
        if (offset != NO_OFFSET && (access->width != WORD_BYTES || access->at.index != NO_REGISTER))
            note_frame_access(finder, index, offset, access->width, false);
    }
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        struct memory_operand part;
        if (!effect_store(instruction, effect, &part) && !effect_load(instruction, effect, &part))
            continue;
        int32_t offset = frame_offset_of(finder->arch, position, &part.at);
        if (offset != NO_OFFSET && part.width == WORD_BYTES && part.at.index == NO_REGISTER)
            note_frame_access(finder, index, offset, WORD_BYTES,
                              !is_callers_own(finder, dataflow_stored_value(effect, state)));
    }
}

static void note_places(struct finder *finder, uint32_t index, const uint32_t *state)
{
    for (uint64_t left = finder->arch->general_registers; left; left &= left - 1) {
        if (finder->is_word[state[__builtin_ctzll(left)]])
            finder->words->registers[index] |= left & -left;
    }
    note_slots(finder, index, state);
}

/* `visit` gets the state before each instruction. */
static void visit_instructions(struct finder *finder,
                               void (*visit)(struct finder *, uint32_t, const uint32_t *))
{
    VEC_FOR(block, &finder->flow->graph->blocks) {
        if (block->first == block->end)
            continue;
        OWNED_MEMORY uint32_t *state = dataflow_state(finder->flow, block->first, false);
        for (uint32_t i = block->first; i < block->end; i++) {
            visit(finder, i, state);
            dataflow_step(finder->flow, i, state);
        }
    }
}

struct whole_words whole_words_find(const struct dataflow *flow)
{
    struct whole_words words = {.registers =
                                    allocate(flow->graph->instructions.count, sizeof(uint64_t))};
    OWNED_MEMORY bool *is_word = allocate(flow->values.count, sizeof *is_word);
    struct finder finder = {flow, flow->graph->arch, &words, .is_word = is_word};
    mark_definitions(&finder);
    visit_instructions(&finder, mark_uses);
    mark_phi_operands(&finder);
    visit_instructions(&finder, note_places);
    vec_clear(&finder.phis);
    vec_clear(&finder.open);
    return words;
}

void whole_words_clear(struct whole_words *words)
{
    free(TAKE(words->registers));
    vec_clear(&words->slots);
}
