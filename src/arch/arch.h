/* An architecture is a value that the profiled binary selects, not a property of the host. */
#pragma once

#include "arch/instruction.h"
#include "base/buffer.h"

/** What a sample says about a guess. */
enum verdict {
    VERDICT_REFUTED,
    VERDICT_OPEN,
    VERDICT_SUPPORTED,
};

struct skimmed {
    uint8_t length;
    bool may_transfer;
};

struct arch {
    uint16_t elf_machine;
    /* Registers, in perf's numbering. */
    uint8_t pc, sp, fp, result;
    const uint8_t *arguments; /* that take a call's pointers and integers, in order */
    uint8_t argument_count;
    uint8_t register_count;     /* one more than the highest number */
    uint32_t general_registers; /* those that can hold an address */
    uint32_t lost_across_calls;
    uint64_t sampled_registers;     /* what the recorder asks the kernel for */
    const uint8_t *dwarf_registers; /* by DWARF's number, perf's */
    uint8_t dwarf_register_count;
    const char *const *register_names;
    unsigned red_zone_bytes;
    unsigned near_jump_bytes;

    /** Decodes the first instruction. Bytes that are none give a one-byte FLOW_STOP. */
    void (*decode)(struct span code, uint64_t address, struct instruction *out);
    /** The length that `decode` gives, for less. Without `may_transfer`, it is no jump or call. */
    struct skimmed (*skim)(struct span code);
    /** Appends the first instruction in assembly language. */
    void (*disassemble)(struct span code, uint64_t address, struct buffer *out);
    /** Whether the flags would send a branch this way. True if they do not decide it. */
    bool (*branch_fits)(const struct instruction *branch, bool is_taken,
                        const struct registers *registers);
    /** Whether the flags are those that `setter` left. `stale` has the registers written since. */
    enum verdict (*flags_fit)(const struct instruction *setter, uint32_t stale,
                              const struct registers *registers);
    /** Reads the bytes as a direct jump, though no instruction may start there, and gives its
     *  target, or 0. A far jump is one that can reach beyond `near_jump_bytes`. */
    uint64_t (*jump_target)(struct span code, uint64_t address, bool is_far);
};

struct binary;

extern const struct arch arch_x86_64;

/** NULL for a machine whose code memprof cannot read. */
const struct arch *arch_of_binary(const struct binary *binary);
/** The architecture of this machine, or NULL. */
const struct arch *arch_of_host(void);
