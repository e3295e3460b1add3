/* arm64's register numbers, and the parts of its `struct arch` that have files of their own. */
#pragma once

#include "arch/arch.h"

/* x0 to x28 have their own numbers. */
enum arm64_register {
    ARM64_FP = 29,
    ARM64_LR,
    ARM64_SP,
    ARM64_PC,
    ARM64_REGISTER_COUNT,
};

#define ARM64_INSTRUCTION_BYTES 4

/* Conditions are the four bits of a b.cond. An odd one is the opposite of the one before it. */
#define ARM64_CONDITION_EQUAL 0
#define ARM64_CONDITION_HIGHER_OR_SAME 2
#define ARM64_CONDITION_HIGHER 8
#define ARM64_CONDITION_ALWAYS 14

extern const struct arch arch_arm64;

void arm64_decode(struct span code, uint64_t address, struct instruction *out);
struct lane arm64_lane_source(struct span code, struct lane lane);
void arm64_disassemble(struct span code, uint64_t address, struct buffer *out);
bool arm64_comparison_agrees(const struct instruction *branch, bool is_taken,
                             const struct instruction *setter, uint64_t stale,
                             const struct registers *registers);
unsigned arm64_jump_tables(const struct instruction *function, size_t index, bool is_fixed,
                           struct jump_table out[MAX_JUMP_TABLES]);
