/* Finds jump tables. For a switch, gcc and clang emit
 *
 *     cmp   index, #last;  b.hi default
 *     adrp  table, page;  add table, table, #offset     (a loop may hoist these)
 *     ldrb  entry, [table, index]                       (or ldrh, ldr, ldrsw)
 *     adr   base, label                                 (or the table is the base)
 *     add   target, base, entry, lsl #2                 (or sxtb, sxth, sxtw)
 *     br    target
 *
 * Computed gotos and Go's switches have tables of addresses. */
#include "arch/arm64/arm64.h"

#define MAX_NEAR_DISTANCE 16
#define MAX_HOISTED_DISTANCE 8192
/* An entry of one or two bytes always leads somewhere near, so the bytes after the table look like
 * more entries. This limits the harm where the code does not show the count. */
#define GUESSED_NARROW_ENTRIES 256

/* The last instruction before `at` that writes the register, or NULL. */
static const struct instruction *writer_of(const struct instruction *function,
                                           const struct instruction *at, uint8_t reg,
                                           size_t distance)
{
    for (; at > function && distance; distance--) {
        if (instruction_written_registers(--at) & REGISTER_BIT(reg))
            return at;
    }
    return NULL;
}

static bool takes_address(const struct instruction *instruction)
{
    return instruction->accesses[0].at.is_in_image && !instruction->access_count;
}

/* The address that adr, adrp, or an addition to their result computes; else 0. */
static uint64_t computed_address(const struct instruction *function, const struct instruction *at,
                                 unsigned depth)
{
    if (takes_address(at))
        return (uint64_t)at->accesses[0].at.displacement;
    const struct effect *effect = &at->effects[0];
    bool is_sum = effect->operation == OPERATION_ADD && effect->b.kind == OPERAND_CONSTANT;
    if (!depth || at->effect_count != 1 || effect->a.kind != OPERAND_REGISTER ||
        effect->width != WORD_BYTES || (!is_sum && effect->operation != OPERATION_COPY))
        return 0;
    const struct instruction *source =
        writer_of(function, at, effect->a.reg, (size_t)4 * MAX_NEAR_DISTANCE);
    uint64_t start = source ? computed_address(function, source, depth - 1) : 0;
    return start ? start + (is_sum ? (uint64_t)effect->b.constant : 0) : 0;
}

static bool stores_to(const struct instruction *at, const struct effect *effect,
                      const struct address_form *slot)
{
    struct memory_operand part;
    return effect_store(at, effect, &part) && effect->a.kind == OPERAND_REGISTER &&
           part.at.base == slot->base && part.at.displacement == slot->displacement;
}

/* If `load` fills the register from the frame: what computed the value that was spilled there. */
static const struct instruction *writer_of_spill(const struct instruction *function,
                                                 const struct instruction *load, uint8_t reg)
{
    struct memory_operand slot;
    if (!effect_load(load, &load->effects[load->effects[0].target != reg], &slot) ||
        (slot.at.base != ARM64_SP && slot.at.base != ARM64_FP))
        return NULL;
    for (const struct instruction *at = load; at > function && load - at < MAX_HOISTED_DISTANCE;) {
        at--;
        for (unsigned i = 0; i < at->effect_count; i++) {
            if (stores_to(at, &at->effects[i], &slot.at))
                return writer_of(function, at, at->effects[i].a.reg, MAX_NEAR_DISTANCE);
        }
    }
    return NULL;
}

/* Other writers may lie on other paths, as an epilogue does. */
static uint64_t address_in(const struct instruction *function, const struct instruction *at,
                           uint8_t reg)
{
    for (unsigned tries = 0; tries < MAX_NEAR_DISTANCE; tries++) {
        at = writer_of(function, at, reg, MAX_HOISTED_DISTANCE);
        if (!at)
            break;
        const struct instruction *spilled = writer_of_spill(function, at, reg);
        uint64_t address = computed_address(function, spilled ? spilled : at, 3);
        if (address)
            return address;
    }
    return 0;
}

/* One that can run just before, or NULL. Code that only a branch reaches may follow any other. */
static const struct instruction *previous(const struct instruction *function,
                                          const struct instruction *at)
{
    if (at == function)
        return NULL;
    if (at[-1].flow == FLOW_NEXT || at[-1].flow == FLOW_BRANCH)
        return at - 1;
    for (const struct instruction *from = at;
         from > function && at - from < MAX_HOISTED_DISTANCE;) {
        if ((--from)->target == at->address)
            return from;
    }
    return NULL;
}

/* From the range check or the mask just before the load; or 0. */
static uint32_t entry_count(const struct instruction *function, const struct instruction *load)
{
    uint8_t index = load->accesses[0].at.index;
    bool is_checked = false;
    const struct instruction *at = load;
    for (unsigned distance = 0; distance < 2 * MAX_NEAR_DISTANCE && (at = previous(function, at));
         distance++) {
        const struct effect *effect = &at->effects[0];
        bool has_limit = effect->a.kind == OPERAND_REGISTER && effect->b.kind == OPERAND_CONSTANT &&
                         effect->b.constant > 0 && effect->b.constant < UINT16_MAX;
        if (at->flow == FLOW_BRANCH && !at->effect_count)
            is_checked = (at->condition & ~1U) == ARM64_CONDITION_HIGHER ||
                         (at->condition & ~1U) == ARM64_CONDITION_HIGHER_OR_SAME;
        if (is_checked && has_limit && effect->target == TARGET_FLAGS &&
            effect->operation == OPERATION_SUBTRACT && effect->a.reg == index)
            return (uint32_t)effect->b.constant + 1;
        if (!(instruction_written_registers(at) & REGISTER_BIT(index)))
            continue;
        if (has_limit && effect->operation == OPERATION_AND)
            return (uint32_t)effect->b.constant + 1;
        if (effect->operation != OPERATION_COPY || effect->a.kind != OPERAND_REGISTER)
            return 0;
        index = effect->a.reg;
    }
    return 0;
}

static bool find_switch(const struct instruction *function, const struct instruction *jump,
                        struct jump_table *out)
{
    const struct instruction *sum =
        jump->reads
            ? writer_of(function, jump, (uint8_t)__builtin_ctzll(jump->reads), MAX_NEAR_DISTANCE)
            : NULL;
    if (!sum || sum->effects[0].operation != OPERATION_ADD ||
        sum->effects[0].a.kind != OPERAND_REGISTER)
        return false;
    const struct operand entry = sum->effects[0].b;
    bool is_shifted = entry.kind == OPERAND_OPERATION && entry.operation == OPERATION_SHIFT_LEFT;
    const struct instruction *load = entry.kind == OPERAND_REGISTER || is_shifted
                                         ? writer_of(function, sum, entry.reg, MAX_NEAR_DISTANCE)
                                         : NULL;
    if (!load || !load->access_count || load->accesses[0].at.index == NO_REGISTER)
        return false;
    uint8_t bytes = (uint8_t)load->accesses[0].width;
    uint32_t count = entry_count(function, load);
    *out = (struct jump_table){.address = address_in(function, load, load->accesses[0].at.base),
                               .base = address_in(function, sum, sum->effects[0].a.reg),
                               .entry_bytes = bytes,
                               .scale = is_shifted ? 1U << (entry.constant & 7) : 1,
                               .is_unsigned = !entry.is_signed && !load->effects[0].a.is_signed,
                               .count = count || bytes > 2 ? count : GUESSED_NARROW_ENTRIES};
    return out->address && out->base;
}

unsigned arm64_jump_tables(const struct instruction *function, size_t index, bool is_fixed,
                           struct jump_table out[MAX_JUMP_TABLES])
{
    (void)is_fixed;
    const struct instruction *at = &function[index];
    if (at->flow == FLOW_INDIRECT_JUMP)
        return find_switch(function, at, out);
    uint64_t address = computed_address(function, at, 2);
    *out = (struct jump_table){address, .entry_bytes = WORD_BYTES, .scale = 1};
    return address && !at->accesses[0].at.is_page;
}
