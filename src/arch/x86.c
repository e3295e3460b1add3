#include "arch/x86.h"

#include <elf.h>

#define CARRY 0x001U
#define PARITY 0x004U
#define ZERO 0x040U
#define SIGN 0x080U
#define OVERFLOW 0x800U

static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool even_conditions[] = {
        flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
        flags & SIGN,     flags & PARITY, is_less,      is_less || flags & ZERO,
    };
    return even_conditions[condition / 2] != condition % 2;
}

static bool operand_value(const struct operand *operand, const struct registers *registers,
                          unsigned width, uint64_t *value)
{
    if (operand->kind == OPERAND_REGISTER && registers_have(registers, operand->reg))
        *value = extend_bytes(registers->values[operand->reg], width, false);
    else if (operand->kind == OPERAND_CONSTANT)
        *value = extend_bytes((uint64_t)operand->constant, width, false);
    else
        return false;
    return true;
}

/* Repeats a comparison of registers, to see whether the flags are its flags. */
static bool flags_fit(const struct instruction *before, const struct registers *registers)
{
    const struct effect *effect = &before->effects[0];
    uint64_t flags = registers->values[X86_FLAGS], a = 0, b = 0;
    if (!before->can_fuse || !before->effect_count ||
        !operand_value(&effect->a, registers, effect->width, &a))
        return true;
    if (effect->target != TARGET_FLAGS)
        return !a == !!(flags & ZERO);
    if (!operand_value(&effect->b, registers, effect->width, &b))
        return true;
    bool is_test = effect->operation == OPERATION_AND;
    uint64_t result = extend_bytes(is_test ? a & b : a - b, effect->width, true);
    uint64_t expected =
        (result ? 0 : ZERO) | (result >> 63 ? SIGN : 0) | (!is_test && a < b ? CARRY : 0);
    return (flags & (ZERO | SIGN | CARRY)) == expected;
}

static bool branch_fits(const struct instruction *before, const struct instruction *branch,
                        bool is_taken, const struct registers *registers)
{
    if (!registers_have(registers, X86_FLAGS) || branch->condition == X86_CONDITION_OTHER)
        return true;
    return condition_holds(branch->condition, registers->values[X86_FLAGS]) == is_taken &&
           (!before || flags_fit(before, registers));
}

const struct arch arch_x86_64 = {
    .elf_machine = EM_X86_64,
    .pc = X86_IP,
    .sp = X86_SP,
    .fp = X86_BP,
    .first_argument = X86_DI,
    .result = X86_AX,
    .register_count = X86_REGISTER_COUNT,
    .general_registers = 0xff00ff,
    .lost_across_calls = REGISTER_BIT(X86_AX) | REGISTER_BIT(X86_CX) | REGISTER_BIT(X86_DX) |
                         REGISTER_BIT(X86_SI) | REGISTER_BIT(X86_DI) | REGISTER_BIT(X86_R8) |
                         REGISTER_BIT(X86_R9) | REGISTER_BIT(X86_R10) | REGISTER_BIT(X86_R11),
    .sampled_registers = 0xff03ff,
    .red_zone_bytes = 128,
    .decode = x86_decode,
    .disassemble = x86_disassemble,
    .branch_fits = branch_fits,
};
