/* An architecture is a value that the profiled binary selects, not a property of the host. */
#pragma once

#include "arch/instruction.h"
#include "base/buffer.h"

struct arch {
    uint16_t elf_machine;
    /* Registers, in perf's numbering. */
    uint8_t pc, sp, fp, first_argument, result;
    uint8_t register_count;     /* one more than the highest number */
    uint32_t general_registers; /* those that can hold an address */
    uint32_t lost_across_calls;
    uint64_t sampled_registers; /* what the recorder asks the kernel for */
    unsigned red_zone_bytes;

    /** Decodes the first instruction. Bytes that are none give a one-byte FLOW_STOP. */
    void (*decode)(struct span code, uint64_t address, struct instruction *out);
    /** Appends the first instruction in assembly language. */
    void (*disassemble)(struct span code, uint64_t address, struct buffer *out);
    /** Whether registers can be what a branch leaves when it goes this way. `before` is the
     *  instruction that always runs just before the branch, or NULL. */
    bool (*branch_fits)(const struct instruction *before, const struct instruction *branch,
                        bool is_taken, const struct registers *registers);
};

extern const struct arch arch_x86_64;

/** NULL for a machine whose code memprof cannot read. */
const struct arch *arch_for_machine(unsigned elf_machine);
/** The architecture of this machine, or NULL. */
const struct arch *arch_of_host(void);
