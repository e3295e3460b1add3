/* arm64 with the AAPCS64 and its ELF ABI, apart from its decoder. */
#include "arch/arm64/encoding.h"

#include <elf.h>

#define MAX_PLT_ENTRY_BYTES 32
#define RET 0xd65f03c0
/* Where glibc's struct pthread has the head of its robust list, and a link to that before it. */
#define ROBUST_HEAD_OFFSET 224
/* An add that completes an address comes this soon after its adrp, in the same function. */
#define MAX_PAGE_LIFE_BYTES 65536
/* The kernel's signal trampoline has no CFI. It is `mov x8, #__NR_rt_sigreturn` and `svc #0`. */
#define SIGNAL_RETURN_CODE UINT64_C(0xd4000001d2801168)
/* From the stack pointer there to x0 to x30, sp and pc: past the siginfo, the start of the
 * ucontext and the fault address. */
#define SIGNAL_REGISTERS_OFFSET (128 + 176 + 8)

/* 0 beyond the end. */
static uint32_t word_at(struct span code, uint64_t offset)
{
    struct cursor in = cursor_over(code, false);
    cursor_span(&in, offset);
    return cursor_u32(&in);
}

static bool is_adrp(uint32_t word)
{
    return matches(word, 0x9f000000, 0x90000000);
}

static bool is_br(uint32_t word)
{
    return matches(word, 0xfffffc1f, 0xd61f0000);
}

static unsigned insn_length(struct span code, bool *may_branch)
{
    *may_branch = bits(first_word(code), 28, 26) == 5;
    return ARM64_INSTRUCTION_BYTES;
}

/* swp leaves the lock's old value in a register, where 0 means free. cas writes what it found over
 * what it expected, so nothing shows whether they differed. */
static bool exchange_failed(const struct instruction *exchange, const struct registers *registers)
{
    uint8_t old = exchange->effect_count == 2 ? exchange->effects[1].target : NO_REGISTER;
    return registers_have(registers, old) && registers->values[old];
}

static uint64_t jump_target(struct span code, uint64_t address, bool is_far)
{
    if (!is_far || address % ARM64_INSTRUCTION_BYTES)
        return 0;
    uint32_t word = first_word(code);
    return is_bl(word) ? 0 : branch_target(word, address);
}

static unsigned count_references(struct span code, uint64_t address, bool is_fixed, uint64_t target,
                                 uint64_t *end)
{
    (void)is_fixed;
    unsigned count = 0;
    uint64_t page_life_end = 0, page = target & ~UINT64_C(0xfff);
    for (size_t at = -address % ARM64_INSTRUCTION_BYTES; at < code.size && count < 2;
         at += ARM64_INSTRUCTION_BYTES) {
        uint32_t word = word_at(code, at);
        uint64_t pc = address + at;
        if (is_adrp(word) && relative_address(word, pc) == page)
            page_life_end = pc + MAX_PAGE_LIFE_BYTES;
        bool is_adr = matches(word, 0x9f000000, 0x10000000) && relative_address(word, pc) == target;
        bool adds_offset = pc < page_life_end && matches(word, 0xffc00000, 0x91000000) &&
                           rn(word) != ARM64_SP && bits(word, 21, 10) == target - page;
        if (is_adr || adds_offset || branch_target(word, pc) == target) {
            *end = pc + ARM64_INSTRUCTION_BYTES;
            count++;
        }
    }
    return count;
}

static enum relocation_kind relocation_kind(uint32_t type)
{
    switch (type) {
    case R_AARCH64_ABS64:
    case R_AARCH64_GLOB_DAT:
    case R_AARCH64_RELATIVE:
        return RELOCATION_ADDRESS;
    case R_AARCH64_TLS_DTPMOD:
        return RELOCATION_TLS_MODULE;
    case R_AARCH64_TLS_TPREL:
        return RELOCATION_TLS_STATIC;
    case R_AARCH64_TLSDESC:
        return RELOCATION_TLS_DESCRIPTOR;
    default:
        return RELOCATION_OTHER;
    }
}

/* An entry has `adrp x16; ldr x17, [x16, #offset]` and ends with a br and its padding. Branch
 * protection makes it longer, which sh_entsize need not say. */
static struct plt_entry plt_entry(struct span code, uint64_t address, uint64_t sh_entsize)
{
    (void)sh_entsize;
    struct plt_entry entry = {0};
    for (bool has_jumped = false; entry.size < MAX_PLT_ENTRY_BYTES;
         entry.size += ARM64_INSTRUCTION_BYTES) {
        uint32_t word = word_at(code, entry.size);
        uint32_t next = word_at(code, entry.size + ARM64_INSTRUCTION_BYTES);
        if (has_jumped && word != NOP)
            break;
        has_jumped |= is_br(word);
        if (is_adrp(word) && matches(next, 0xffc003ff, 0xf9400211))
            entry.slot = relative_address(word, address + entry.size) +
                         (uint64_t)bits(next, 21, 10) * WORD_BYTES;
    }
    return entry;
}

/* Only the entries that call the dynamic linker push, with `stp ..., [sp, #-16]!`. */
static unsigned plt_stack_bytes(struct span code, uint64_t address, uint64_t pc)
{
    for (uint64_t back = ARM64_INSTRUCTION_BYTES; back < MAX_PLT_ENTRY_BYTES;
         back += ARM64_INSTRUCTION_BYTES) {
        uint32_t word = word_at(code, pc - address - back);
        if (matches(word, 0xffff83e0, 0xa9bf03e0))
            return 2 * WORD_BYTES;
        if (is_br(word) || word == RET)
            break;
    }
    return 0;
}

/* Here it has no pointer to itself, but an empty robust list has one to its head. */
static bool is_thread_descriptor(struct span memory, uint64_t address)
{
    struct cursor in = cursor_over(memory, false);
    cursor_span(&in, ROBUST_HEAD_OFFSET - WORD_BYTES);
    return cursor_u64(&in) == address + ROBUST_HEAD_OFFSET;
}

/* DWARF's numbers are perf's. The arguments of C and of Go start at the first. */
static const uint8_t in_order[ARM64_REGISTER_COUNT] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

static const char *const register_names[ARM64_REGISTER_COUNT] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc"};

/* What any call may change: a veneer's scratch registers, and the link register. */
#define LINKAGE_REGISTERS (REGISTER_BIT(16) | REGISTER_BIT(17) | REGISTER_BIT(ARM64_LR))

const struct arch arch_arm64 = {
    .elf_machine = EM_AARCH64,
    .uname_machine = "aarch64",

    .pc = ARM64_PC,
    .sp = ARM64_SP,
    .fp = ARM64_FP,
    .link = ARM64_LR,
    .register_count = ARM64_REGISTER_COUNT,
    .general_registers = REGISTER_BIT(ARM64_PC) - 1,
    .sampled_registers = 2 * REGISTER_BIT(ARM64_PC) - 1,
    .register_names = register_names,
    .dwarf_registers = in_order,
    .dwarf_register_count = ARM64_SP + 1,

    .arguments = in_order,
    .argument_count = 8,
    .result = 0,
    .call_clobbered = (REGISTER_BIT(19) - 1) | REGISTER_BIT(ARM64_LR),

    .signs_return_addresses = true,
    .signal_return_code = SIGNAL_RETURN_CODE,
    .signal_registers_offset = SIGNAL_REGISTERS_OFFSET,

    .go_arguments = in_order,
    .go_argument_count = 16,
    .go_barrier_clobbered = LINKAGE_REGISTERS | REGISTER_BIT(25) | REGISTER_BIT(27),
    .go_duff_clobbered = LINKAGE_REGISTERS | REGISTER_BIT(20) | REGISTER_BIT(21) |
                         REGISTER_BIT(26) | REGISTER_BIT(27),

    .address_bits = 52,
    .tag_bits = 8,
    .max_page_bytes = 65536,
    .mmap_area = UINT64_C(0xf00000000000),
    .tls_variant = TLS_VARIANT_I,
    .tcb_bytes = 16,
    .is_thread_descriptor = is_thread_descriptor,

    .has_anchors = true,
    .decode = arm64_decode,
    .lane_source = arm64_lane_source,
    .insn_length = insn_length,
    .disassemble = arm64_disassemble,
    .comparison_agrees = arm64_comparison_agrees,
    .exchange_failed = exchange_failed,
    .jump_tables = arm64_jump_tables,

    .jump_target = jump_target,
    .count_references = count_references,

    .relocation_kind = relocation_kind,
    .plt_entry = plt_entry,
    .plt_stack_bytes = plt_stack_bytes,
};
