/* x86-64 with the System V ABI, apart from its decoder. */
#include "arch/x86/x86.h"

#include <elf.h>

#define CARRY 0x001U
#define PARITY 0x004U
#define ADJUST 0x010U
#define ZERO 0x040U
#define SIGN 0x080U
#define OVERFLOW 0x800U

#define NEAR_JUMP_BYTES 130
#define PLT_ENTRY_BYTES 16

static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool even_conditions[] = {
        flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
        flags & SIGN,     flags & PARITY, is_less,      is_less || flags & ZERO,
    };
    return even_conditions[condition / 2] != condition % 2;
}

static bool branch_agrees(const struct instruction *branch, bool is_taken,
                          const struct registers *registers)
{
    return !registers_have(registers, X86_FLAGS) || branch->condition == X86_CONDITION_OTHER ||
           condition_holds(branch->condition, registers->values[X86_FLAGS]) == is_taken;
}

static bool operand_value(const struct operand *operand, const struct registers *registers,
                          uint64_t stale, uint64_t *value)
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
static enum agreement flags_agree(const struct instruction *setter, uint64_t stale,
                                  const struct registers *registers)
{
    if (!registers_have(registers, X86_FLAGS))
        return AGREEMENT_UNKNOWN;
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
        return AGREEMENT_NO;
    return known & ZERO ? AGREEMENT_YES : AGREEMENT_UNKNOWN;
}

/* xchg sets no flags. It leaves the lock's old value in its register, where 0 means free. */
static bool exchange_failed(const struct instruction *exchange, const struct registers *registers)
{
    if (exchange->condition != X86_CONDITION_OTHER)
        return registers_have(registers, X86_FLAGS) &&
               condition_holds(exchange->condition, registers->values[X86_FLAGS]);
    unsigned reg = exchange->reads ? (unsigned)__builtin_ctzll(exchange->reads) : NO_REGISTER;
    return registers_have(registers, reg) &&
           extend_bytes(registers->values[reg], exchange->accesses[0].width, false);
}

/* Empty if the offset is beyond the end. */
static struct span span_from(struct span code, uint64_t offset)
{
    return offset < code.size ? (struct span){code.bytes + offset, code.size - offset}
                              : (struct span){0};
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

/* Any address that is taken may be a table, of distances from itself or of addresses. Code that
 * is not position-independent indexes the table directly. */
static unsigned jump_tables(const struct instruction *function, size_t index, bool is_fixed,
                            struct jump_table out[MAX_JUMP_TABLES])
{
    const struct address_form *form = &function[index].accesses[0].at;
    bool is_taken_address = form->is_in_image && !function[index].access_count;
    bool is_indexed = is_fixed && form->scale == WORD_BYTES && form->base == NO_REGISTER;
    uint64_t address = (uint64_t)form->displacement;
    out[0] = (struct jump_table){address, .base = address, .entry_bytes = 4, .scale = 1};
    out[1] = (struct jump_table){address, .entry_bytes = WORD_BYTES, .scale = 1};
    return is_taken_address || is_indexed ? 2 : 0;
}

/* Any four bytes may be a distance from their own end or, in fixed code, the address itself. */
static unsigned count_references(struct span code, uint64_t address, bool is_fixed, uint64_t target,
                                 uint64_t *end)
{
    unsigned count = 0;
    int32_t field;
    for (size_t at = sizeof field; at <= code.size && count < 2; at++) {
        memcpy(&field, code.bytes + at - sizeof field, sizeof field);
        if (address + at + (uint64_t)field == target || (is_fixed && field == (int32_t)target)) {
            *end = address + at;
            count++;
        }
    }
    for (uint64_t at = target - NEAR_JUMP_BYTES; at != target + NEAR_JUMP_BYTES; at++) {
        if (jump_target(span_from(code, at - address), at, false) == target) {
            *end = at + 2;
            count++;
        }
    }
    return count;
}

static enum relocation_kind relocation_kind(uint32_t type)
{
    switch (type) {
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_RELATIVE:
        return RELOCATION_ADDRESS;
    case R_X86_64_DTPMOD64:
        return RELOCATION_TLS_MODULE;
    case R_X86_64_TPOFF64:
        return RELOCATION_TLS_STATIC;
    case R_X86_64_TLSDESC:
        return RELOCATION_TLS_DESCRIPTOR;
    default:
        return RELOCATION_OTHER;
    }
}

/* Looks for `jmp *slot(%rip)`. */
static struct plt_entry plt_entry(struct span code, uint64_t address, uint64_t sh_entsize)
{
    struct plt_entry entry = {.size = sh_entsize == 8 ? 8 : PLT_ENTRY_BYTES};
    const uint8_t *jump = memmem(code.bytes, MIN(code.size, entry.size), "\xff\x25", 2);
    size_t end = jump ? (size_t)(jump - code.bytes) + 6 : SIZE_MAX;
    if (end <= MIN(code.size, entry.size)) {
        int32_t distance;
        memcpy(&distance, code.bytes + end - sizeof distance, sizeof distance);
        entry.slot = address + end + (uint64_t)distance;
    }
    return entry;
}

/* An entry only pushes and jumps. The one that pushes from memory is the shared first, which the
 * others reach with a word pushed already. */
static unsigned plt_stack_bytes(struct span code, uint64_t address, uint64_t pc)
{
    unsigned words = 0;
    uint64_t entry = pc - pc % PLT_ENTRY_BYTES;
    struct instruction instruction;
    for (uint64_t at = entry; at < entry + PLT_ENTRY_BYTES; at += instruction.length) {
        x86_decode(span_from(code, at - address), at, &instruction);
        if (instruction_written_registers(&instruction) & REGISTER_BIT(X86_SP))
            words += (at < pc) + (at == entry && instruction.access_count == 2);
    }
    return words * WORD_BYTES;
}

/* It starts with the TCB, whose first and third words point at it. */
static bool is_thread_descriptor(struct span memory, uint64_t address)
{
    struct cursor in = cursor_over(memory, false);
    uint64_t first = cursor_u64(&in);
    cursor_u64(&in);
    return first == address && cursor_u64(&in) == address;
}

static const uint8_t dwarf_registers[] = {X86_AX,  X86_DX,  X86_CX,  X86_BX,  X86_SI,  X86_DI,
                                          X86_BP,  X86_SP,  X86_R8,  X86_R9,  X86_R10, X86_R11,
                                          X86_R12, X86_R13, X86_R14, X86_R15, X86_IP};

static const uint8_t arguments[] = {X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9};
static const uint8_t go_arguments[] = {X86_AX, X86_BX, X86_CX,  X86_DI, X86_SI,
                                       X86_R8, X86_R9, X86_R10, X86_R11};

static const char *const register_names[X86_REGISTER_COUNT] = {
    "rax",    "rbx",           "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", "rip",
    "rflags", [X86_R8] = "r8", "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

const struct arch arch_x86_64 = {
    .elf_machine = EM_X86_64,
    .uname_machine = "x86_64",

    .pc = X86_IP,
    .sp = X86_SP,
    .fp = X86_BP,
    .link = NO_REGISTER,
    .register_count = X86_REGISTER_COUNT,
    .general_registers = 0xff00ff,
    .sampled_registers = 0xff03ff,
    .register_names = register_names,
    .dwarf_registers = dwarf_registers,
    .dwarf_register_count = COUNT_OF(dwarf_registers),

    .arguments = arguments,
    .argument_count = COUNT_OF(arguments),
    .result = X86_AX,
    .call_clobbered = REGISTER_BIT(X86_AX) | REGISTER_BIT(X86_CX) | REGISTER_BIT(X86_DX) |
                      REGISTER_BIT(X86_SI) | REGISTER_BIT(X86_DI) | REGISTER_BIT(X86_R8) |
                      REGISTER_BIT(X86_R9) | REGISTER_BIT(X86_R10) | REGISTER_BIT(X86_R11),
    .red_zone_bytes = 128,

    .go_arguments = go_arguments,
    .go_argument_count = COUNT_OF(go_arguments),
    .go_barrier_clobbered = REGISTER_BIT(X86_R11),
    .go_duff_clobbered = REGISTER_BIT(X86_SI) | REGISTER_BIT(X86_DI),

    .address_bits = 56, /* with five-level page tables */
    .max_page_bytes = 4096,
    .mmap_area = UINT64_C(0x700000000000),
    .tls_variant = TLS_VARIANT_II,
    .is_thread_descriptor = is_thread_descriptor,

    .decode = x86_decode,
    .lane_source = x86_lane_source,
    .insn_length = x86_insn_length,
    .disassemble = x86_disassemble,
    .branch_agrees = branch_agrees,
    .flags_agree = flags_agree,
    .exchange_failed = exchange_failed,
    .jump_tables = jump_tables,

    .jump_target = jump_target,
    .near_jump_bytes = NEAR_JUMP_BYTES,
    .count_references = count_references,

    .relocation_kind = relocation_kind,
    .plt_entry = plt_entry,
    .plt_stack_bytes = plt_stack_bytes,
};
