#include "arch/x86/x86.h"

#include <elf.h>

#define CARRY 0x001U
#define PARITY 0x004U
#define ADJUST 0x010U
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

static bool branch_fits(const struct instruction *branch, bool is_taken,
                        const struct registers *registers)
{
    return !registers_have(registers, X86_FLAGS) || branch->condition == X86_CONDITION_OTHER ||
           condition_holds(branch->condition, registers->values[X86_FLAGS]) == is_taken;
}

static bool operand_value(const struct operand *operand, const struct registers *registers,
                          uint32_t stale, uint64_t *value)
{
    if (operand->kind != OPERAND_REGISTER) {
        *value = (uint64_t)operand->constant;
        return operand->kind == OPERAND_CONSTANT;
    }
    if (!registers_have(registers, operand->reg) || stale & REGISTER_BIT(operand->reg))
        return false;
    *value = registers->values[operand->reg];
    return true;
}

static uint64_t result_flags(uint64_t result, unsigned width)
{
    result = extend_bytes(result, width, true);
    return (result ? 0 : ZERO) | (result >> 63 ? SIGN : 0) |
           (__builtin_parity(result & 0xff) ? 0 : PARITY);
}

static uint64_t comparison_flags(uint64_t a, uint64_t b, unsigned width)
{
    bool borrows = extend_bytes(a, width, false) < extend_bytes(b, width, false);
    bool overflows = extend_bytes((a ^ b) & (a ^ (a - b)), width, true) >> 63;
    return result_flags(a - b, width) | (borrows ? CARRY : 0) | (overflows ? OVERFLOW : 0) |
           ((a ^ b ^ (a - b)) & ADJUST);
}

/* Repeats as much of the computation as the registers allow. */
static enum verdict flags_fit(const struct instruction *setter, uint32_t stale,
                              const struct registers *registers)
{
    if (!registers_have(registers, X86_FLAGS))
        return VERDICT_OPEN;
    const struct effect *effect = &setter->effects[0];
    const struct operand target = {.kind = OPERAND_REGISTER, .reg = effect->target};
    bool is_sum = effect->operation == OPERATION_ADD || effect->operation == OPERATION_SUBTRACT;
    bool has_zero = effect->b.kind == OPERAND_CONSTANT && !effect->b.constant;
    uint64_t a = 0, b = 0, expected = 0, known = !is_sum || has_zero ? CARRY | OVERFLOW : 0;
    if (effect->target == TARGET_FLAGS && operand_value(&effect->a, registers, stale, &a) &&
        operand_value(&effect->b, registers, stale, &b)) {
        expected =
            is_sum ? comparison_flags(a, b, effect->width) : result_flags(a & b, effect->width);
        known = ZERO | SIGN | PARITY | CARRY | OVERFLOW | (is_sum ? ADJUST : 0);
    } else if (operand_value(&target, registers, stale, &a)) {
        expected = result_flags(a, effect->width);
        known |= ZERO | SIGN | PARITY;
    }
    if ((registers->values[X86_FLAGS] & known) != expected)
        return VERDICT_REFUTED;
    return known & ZERO ? VERDICT_SUPPORTED : VERDICT_OPEN;
}

static uint64_t jump_target(struct span code, uint64_t address, bool is_far)
{
    const uint8_t *bytes = code.bytes;
    if (!is_far) {
        bool is_jump = code.size >= 2 && (bytes[0] == 0xeb || bytes[0] >> 4 == 7);
        return is_jump ? address + 2 + extend_bytes(bytes[1], 1, true) : 0;
    }
    size_t opcode_bytes = code.size >= 6 && bytes[0] == 0x0f && bytes[1] >> 4 == 8 ? 2 : 1;
    if (opcode_bytes == 1 && (code.size < 5 || bytes[0] != 0xe9))
        return 0;
    uint32_t distance = 0;
    memcpy(&distance, bytes + opcode_bytes, sizeof distance);
    return address + opcode_bytes + sizeof distance + extend_bytes(distance, 4, true);
}

static const uint8_t dwarf_registers[] = {X86_AX,  X86_DX,  X86_CX,  X86_BX,  X86_SI,  X86_DI,
                                          X86_BP,  X86_SP,  X86_R8,  X86_R9,  X86_R10, X86_R11,
                                          X86_R12, X86_R13, X86_R14, X86_R15, X86_IP};

static const uint8_t arguments[] = {X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9};

static const char *const register_names[X86_REGISTER_COUNT] = {
    "rax",    "rbx",           "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", "rip",
    "rflags", [X86_R8] = "r8", "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

const struct arch arch_x86_64 = {
    .elf_machine = EM_X86_64,
    .pc = X86_IP,
    .sp = X86_SP,
    .fp = X86_BP,
    .arguments = arguments,
    .argument_count = COUNT_OF(arguments),
    .result = X86_AX,
    .register_count = X86_REGISTER_COUNT,
    .general_registers = 0xff00ff,
    .lost_across_calls = REGISTER_BIT(X86_AX) | REGISTER_BIT(X86_CX) | REGISTER_BIT(X86_DX) |
                         REGISTER_BIT(X86_SI) | REGISTER_BIT(X86_DI) | REGISTER_BIT(X86_R8) |
                         REGISTER_BIT(X86_R9) | REGISTER_BIT(X86_R10) | REGISTER_BIT(X86_R11),
    .sampled_registers = 0xff03ff,
    .dwarf_registers = dwarf_registers,
    .dwarf_register_count = COUNT_OF(dwarf_registers),
    .register_names = register_names,
    .red_zone_bytes = 128,
    .near_jump_bytes = 130,
    .decode = x86_decode,
    .skim = x86_skim,
    .disassemble = x86_disassemble,
    .branch_fits = branch_fits,
    .flags_fit = flags_fit,
    .jump_target = jump_target,
};
