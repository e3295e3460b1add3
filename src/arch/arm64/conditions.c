/* Samples hold no flags, so they are worked out again from the registers that were compared. */
#include "arch/arm64/arm64.h"

enum flag {
    OVERFLOW = 1,
    CARRY = 2,
    ZERO = 4,
    NEGATIVE = 8,
    ALL_FLAGS = 15,
};

struct flags {
    unsigned set, known;
};

static bool operand_value(struct operand operand, const struct registers *registers, uint64_t stale,
                          uint64_t *value)
{
    *value = (uint64_t)operand.constant;
    if (operand.kind == OPERAND_CONSTANT)
        return true;
    bool is_shifted =
        operand.kind == OPERAND_OPERATION && operand.operation == OPERATION_SHIFT_LEFT;
    if ((operand.kind != OPERAND_REGISTER && !is_shifted) ||
        !registers_have(registers, operand.reg) || stale & REGISTER_BIT(operand.reg))
        return false;
    *value = extend_bytes(registers->values[operand.reg], operand.width, operand.is_signed)
             << (is_shifted ? operand.constant : 0);
    return true;
}

static unsigned result_flags(uint64_t result, unsigned width)
{
    result = extend_bytes(result, width, true);
    return (result ? 0 : ZERO) | (result >> 63 ? NEGATIVE : 0);
}

/* A subtraction adds the complement and one. */
static unsigned sum_flags(uint64_t a, uint64_t b, bool subtracts, unsigned width)
{
    b = subtracts ? ~b : b;
    uint64_t sum = a + b + subtracts;
    bool carries = extend_bytes((a & b) | ((a | b) & ~sum), width, true) >> 63;
    bool overflows = extend_bytes((a ^ sum) & (b ^ sum), width, true) >> 63;
    return result_flags(sum, width) | (carries ? CARRY : 0) | (overflows ? OVERFLOW : 0);
}

static struct flags flags_of(const struct effect *effect, uint64_t stale,
                             const struct registers *registers)
{
    const struct operand target = {.kind = OPERAND_REGISTER, .reg = effect->target, .width = 8};
    bool subtracts = effect->operation == OPERATION_SUBTRACT;
    uint64_t a = 0, b = 0, result = 0, stale_sources = stale | REGISTER_BIT(effect->target);
    bool has_a = operand_value(effect->a, registers, stale_sources, &a);
    bool has_b = operand_value(effect->b, registers, stale_sources, &b);
    bool has_result = operand_value(target, registers, stale, &result);
    if (effect->operation == OPERATION_AND)
        return (struct flags){result_flags(has_result ? result : a & b, effect->width),
                              has_result || (has_a && has_b) ? ALL_FLAGS : 0};
    if (has_b && !has_a && has_result)
        a = subtracts ? result + b : result - b;
    else if (!has_a || !has_b)
        return (struct flags){result_flags(result, effect->width),
                              has_result ? ZERO | NEGATIVE : 0};
    return (struct flags){sum_flags(a, b, subtracts, effect->width), ALL_FLAGS};
}

bool arm64_comparison_agrees(const struct instruction *branch, bool is_taken,
                             const struct instruction *setter, uint64_t stale,
                             const struct registers *registers)
{
    struct flags flags = flags_of(&setter->effects[0], stale, registers);
    bool is_less = !(flags.set & NEGATIVE) != !(flags.set & OVERFLOW);
    const struct {
        bool holds;
        unsigned needs;
    } even_conditions[] = {
        {flags.set & ZERO, ZERO},
        {flags.set & CARRY, CARRY},
        {flags.set & NEGATIVE, NEGATIVE},
        {flags.set & OVERFLOW, OVERFLOW},
        {(flags.set & (CARRY | ZERO)) == CARRY, CARRY | ZERO},
        {!is_less, NEGATIVE | OVERFLOW},
        {!is_less && !(flags.set & ZERO), NEGATIVE | OVERFLOW | ZERO},
    };
    unsigned row = branch->condition / 2;
    return row >= COUNT_OF(even_conditions) || even_conditions[row].needs & ~flags.known ||
           (even_conditions[row].holds != branch->condition % 2) == is_taken;
}
