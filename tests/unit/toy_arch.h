/* A made-up architecture that differs from x86 where arm64 does: 33 registers, a link register,
 * loads and stores of pairs with write-back, and TLS variant I.
 *
 * This file defines the list of architectures, so the linker leaves out memprof's own. */
#pragma once

#include "arch/arch.h"

#include <elf.h>

/* Registers 0 to 18 and the link register are lost in a call. */
enum {
    PC = 28,
    FP,
    SP,
    R31,
    LINK,
    TOY_REGISTERS
};

/* DWARF's numbers, and the ELF machine, are arm64's: libdw reads no rules of an unknown machine. */
enum {
    DWARF_FP = 29,
    DWARF_LINK,
    DWARF_SP
};

enum toy_opcode {
    TRAP,
    ADD,       /* a = base + imm */
    LOAD,      /* a = [base + imm] */
    LOAD_SXTW, /* a = [base + 8 * (int32_t)b] */
    LDP,       /* a, b = [base + imm] */
    LDP_POST,  /* a, b = [base]; base += imm */
    STP,       /* [base + imm] = a, b */
    STP_PRE,   /* base += imm; [base] = a, b */
    READ_TP,   /* a = the thread pointer */
    CALL,      /* the instruction whose index is imm */
    RETURN,
};

struct toy_insn {
    uint8_t opcode, a, b, base;
    int32_t imm;
};

#define TOY_CODE 0x1000
#define TOY_ADDRESS(index) (TOY_CODE + (uint64_t)(index) * sizeof(struct toy_insn))
#define TOY_TCB_BYTES 16

static inline struct operand toy_register(uint8_t number)
{
    return (struct operand){.kind = OPERAND_REGISTER, .reg = number, .width = WORD_BYTES};
}

static inline void toy_copy(struct instruction *out, uint8_t target, struct operand from,
                            uint8_t offset)
{
    out->effects[out->effect_count++] =
        (struct effect){from, .target = target, .width = WORD_BYTES, .offset = offset};
}

static inline void toy_add(struct instruction *out, uint8_t target, uint8_t from, int32_t imm)
{
    const struct operand constant = {imm, OPERAND_CONSTANT, .width = WORD_BYTES};
    out->effects[out->effect_count++] =
        (struct effect){toy_register(from), constant, target, OPERATION_ADD, .width = WORD_BYTES};
}

static inline void toy_decode_access(struct toy_insn is, struct instruction *out)
{
    bool is_store = is.opcode == STP || is.opcode == STP_PRE;
    unsigned words = is.opcode == LOAD || is.opcode == LOAD_SXTW ? 1 : 2;
    struct address_form at = {is.opcode == LDP_POST ? 0 : is.imm, is.base, .index = NO_REGISTER};
    if (is.opcode == LOAD_SXTW)
        at =
            (struct address_form){0, is.base, is.b, WORD_BYTES, .index_extension = INDEX_SIGNED_32};
    out->accesses[out->access_count++] =
        (struct memory_operand){at, is_store ? OP_STORE : OP_LOAD, words * WORD_BYTES};
    for (unsigned i = 0; i < words; i++) {
        uint8_t reg = i ? is.b : is.a, offset = i * WORD_BYTES;
        out->reads |= is_store ? REGISTER_BIT(reg) : 0;
        if (is_store)
            toy_copy(out, TARGET_MEMORY, toy_register(reg), offset);
        else
            toy_copy(out, reg, (struct operand){offset, OPERAND_LOADED, .width = WORD_BYTES}, 0);
    }
    if (is.opcode == LDP_POST || is.opcode == STP_PRE)
        toy_add(out, is.base, is.base, is.imm);
}

static inline void toy_decode(struct span code, uint64_t address, struct instruction *out)
{
    struct toy_insn is = {0};
    if (code.size >= sizeof is && address % sizeof is == 0)
        memcpy(&is, code.bytes, sizeof is);
    *out = (struct instruction){.address = address, .length = sizeof is};
    switch (is.opcode) {
    case TRAP:
        out->flow = FLOW_STOP;
        break;
    case ADD:
        out->reads = REGISTER_BIT(is.base);
        toy_add(out, is.a, is.base, is.imm);
        break;
    case READ_TP:
        toy_copy(out, is.a, (struct operand){.kind = OPERAND_THREAD_POINTER}, 0);
        break;
    case CALL:
        out->flow = FLOW_CALL;
        out->target = TOY_ADDRESS(is.imm);
        out->clobbers = REGISTER_BIT(LINK);
        break;
    case RETURN:
        out->flow = FLOW_RETURN;
        break;
    default:
        toy_decode_access(is, out);
    }
}

static inline unsigned toy_length(struct span code, bool *may_branch)
{
    struct instruction instruction;
    toy_decode(code, 0, &instruction);
    *may_branch = instruction.flow != FLOW_NEXT;
    return instruction.length;
}

static inline uint64_t toy_jump_target(struct span code, uint64_t address, bool is_far)
{
    (void)code, (void)address, (void)is_far;
    return 0;
}

/* It has only what the tests reach: there are no jumps, flags or dynamic linking. */
static const struct arch toy_arch = {
    .elf_machine = EM_AARCH64,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .link = LINK,
    .register_count = TOY_REGISTERS,
    .general_registers = REGISTER_BIT(TOY_REGISTERS) - 1 - REGISTER_BIT(PC),
    .sampled_registers = REGISTER_BIT(TOY_REGISTERS) - 1,
    .register_names =
        (const char *const[TOY_REGISTERS]){
            [19] = "r19", [FP] = "fp", [R31] = "r31", [LINK] = "link"},
    .dwarf_registers =
        (const uint8_t[]){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,  13, 14,   15,
                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, R31, FP, LINK, SP},
    .dwarf_register_count = DWARF_SP + 1,
    .arguments = (const uint8_t[]){0, 1, 2},
    .argument_count = 3,
    .result = 0,
    .call_clobbered = (REGISTER_BIT(19) - 1) | REGISTER_BIT(LINK),
    .address_bits = 48,
    .max_page_bytes = 4096,
    .tls_variant = TLS_VARIANT_I,
    .tcb_bytes = TOY_TCB_BYTES,
    .decode = toy_decode,
    .insn_length = toy_length,
    .jump_target = toy_jump_target,
};

/* NOLINTBEGIN(misc-definitions-in-headers): one test program includes this */
const struct arch *arch_of_elf_machine(unsigned elf_machine)
{
    return elf_machine == toy_arch.elf_machine ? &toy_arch : NULL;
}

const struct arch *arch_of_host(void)
{
    return NULL;
}
/* NOLINTEND(misc-definitions-in-headers) */
