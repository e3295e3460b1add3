/* x86-64's register numbers, and the entry points of its decoder. */
#pragma once

#include "arch/arch.h"

enum x86_register {
    X86_AX,
    X86_BX,
    X86_CX,
    X86_DX,
    X86_SI,
    X86_DI,
    X86_BP,
    X86_SP,
    X86_IP,
    X86_FLAGS,
    X86_R8 = 16,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_REGISTER_COUNT,
};

/* Conditions are the low four bits of a Jcc opcode, or the first of these. */
#define X86_CONDITION_OTHER 16
#define X86_CONDITION_CARRY 2
#define X86_CONDITION_NOT_EQUAL 5

extern const struct arch arch_x86_64;

void x86_decode(struct span code, uint64_t address, struct instruction *out);
struct lane x86_lane_source(struct span code, struct lane lane);
unsigned x86_insn_length(struct span code, bool *may_branch);
void x86_disassemble(struct span code, uint64_t address, struct buffer *out);
