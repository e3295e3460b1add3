/* All that the rest of memprof knows about an architecture. Each folder here defines one.
 *
 * A binary's ELF header selects it, so the host may be of another. Registers have perf's numbers,
 * and a set of registers has a REGISTER_BIT for each. Code is 64-bit and little-endian. */
#pragma once

#include "arch/instruction.h"
#include "base/buffer.h"

#define WORD_BYTES 8

/** Whether a sample's registers agree with a path that it may have taken. */
enum agreement {
    AGREEMENT_NO,
    AGREEMENT_UNKNOWN,
    AGREEMENT_YES,
};

enum relocation_kind {
    RELOCATION_OTHER,
    RELOCATION_ADDRESS,        /* of the symbol or the image, plus the addend */
    RELOCATION_TLS_MODULE,     /* the first word of an argument to __tls_get_addr */
    RELOCATION_TLS_STATIC,     /* a thread-local's distance from the thread pointer */
    RELOCATION_TLS_DESCRIPTOR, /* a function that returns that distance, and its argument */
};

enum tls_variant {
    TLS_VARIANT_I,  /* the program's block follows the TCB, above the thread pointer */
    TLS_VARIANT_II, /* it ends at the thread pointer */
};

/** Each entry leads to base + entry * scale. */
struct jump_table {
    uint64_t address, base;
    uint8_t entry_bytes, scale;
    bool is_unsigned;
    uint32_t count; /* of its entries; 0 if not known */
};

#define MAX_JUMP_TABLES 2

/** A word of a vector register or of an instruction's access, or a whole general register. */
struct lane {
    enum {
        LANE_UNKNOWN,
        LANE_ZERO,
        LANE_REGISTER,
        LANE_VECTOR,
        LANE_MEMORY
    } kind;
    uint8_t reg, index;
};

struct plt_entry {
    size_t size;
    uint64_t slot; /* in the GOT, that it jumps through; 0 if none */
};

struct arch {
    uint16_t elf_machine;
    const char *uname_machine;

    /* Registers. */
    uint8_t pc, sp, fp;
    uint8_t link;               /* gets a call's return address; NO_REGISTER if calls push that */
    uint8_t register_count;     /* one more than the highest number */
    uint64_t general_registers; /* those that can hold an address */
    uint64_t sampled_registers; /* what the recorder asks the kernel for */
    const char *const *register_names;
    const uint8_t *dwarf_registers; /* perf's number for each of DWARF's */
    uint8_t dwarf_register_count;

    /* The calling convention. */
    const uint8_t *arguments; /* the registers for pointers and integers, in order */
    uint8_t argument_count, result;
    uint64_t call_clobbered; /* the link register too */
    unsigned red_zone_bytes;
    bool is_go; /* the convention is Go's, from arch_for_go() */

    /* Return addresses and signals. */
    bool signs_return_addresses; /* in the bits above those that a process's addresses have */
    /** The two instructions of a signal trampoline that has no CFI, or 0. The interrupted code's
     *  registers lie this far above its stack pointer, in perf's order. */
    uint64_t signal_return_code;
    unsigned signal_registers_offset;

    /* Go's convention. Its results come back in the registers of its arguments. */
    const uint8_t *go_arguments;
    uint8_t go_argument_count;
    uint64_t go_barrier_clobbered, go_duff_clobbered; /* as enum go_trait has those functions */

    /* A process's memory. */
    unsigned address_bits;   /* the most that a user address can have */
    unsigned tag_bits;       /* the top bits of a data address that the CPU ignores */
    uint64_t max_page_bytes; /* the largest base page that a kernel can be built for */
    uint64_t mmap_area;      /* the kernel's own choices for mmap lie above this, the heap below */
    enum tls_variant tls_variant;
    unsigned tcb_bytes; /* in variant I */
    /** Whether the C library's thread descriptor starts with `memory`, which is at `address`. */
    bool (*is_thread_descriptor)(struct span memory, uint64_t address);

    /* Instructions. `code` starts at `address`. */

    /** Code reaches a global by adding constants to the address of its page, or to that of
     *  another global, a section anchor. */
    bool has_anchors;
    /** Decodes the first instruction. Invalid bytes give a FLOW_STOP of the least length. */
    void (*decode)(struct span code, uint64_t address, struct instruction *out);
    /** Where what a lane holds after the instruction was before it. May be NULL. */
    struct lane (*lane_source)(struct span code, struct lane lane);
    /** The length that `decode` gives, but faster. Unless *may_branch, it is no jump or call. */
    unsigned (*insn_length)(struct span code, bool *may_branch);
    /** Appends the first instruction in assembly language. */
    void (*disassemble)(struct span code, uint64_t address, struct buffer *out);
    /** Whether the flags would send a branch this way. True if they do not decide it. This and the
     *  next are NULL if samples hold no flags. */
    bool (*branch_agrees)(const struct instruction *branch, bool is_taken,
                          const struct registers *registers);
    /** Whether the flags are those that `setter` left. `stale` has the registers written since. */
    enum agreement (*flags_agree)(const struct instruction *setter, uint64_t stale,
                                  const struct registers *registers);
    /** Where samples hold no flags: whether the registers that `setter` compared would send the
     *  branch this way. `setter` may be the branch itself. Else NULL. */
    bool (*comparison_agrees)(const struct instruction *branch, bool is_taken,
                              const struct instruction *setter, uint64_t stale,
                              const struct registers *registers);
    /** Whether the registers after a PURPOSE_EXCHANGE show that it found the lock taken, or another
     *  value than it expected. */
    bool (*exchange_failed)(const struct instruction *exchange, const struct registers *registers);
    /** The jump tables that instruction `index` of a function may refer to. Returns how many.
     *  `is_fixed` says that the code is not position-independent. */
    unsigned (*jump_tables)(const struct instruction *function, size_t index, bool is_fixed,
                            struct jump_table out[MAX_JUMP_TABLES]);

    /* Searches of bytes that have not been decoded. They may find too much, never too little. */

    /** The target of the direct jump that the bytes would be, or 0. A far jump is one whose
     *  encoding can reach beyond `near_jump_bytes`, which is 0 if all are. */
    uint64_t (*jump_target)(struct span code, uint64_t address, bool is_far);
    unsigned near_jump_bytes;
    /** Counts the calls, jumps and address computations that lead to `target`, and may stop at
     *  two. Sets *end to the address after one of them. */
    unsigned (*count_references)(struct span code, uint64_t address, bool is_fixed, uint64_t target,
                                 uint64_t *end);

    /* Dynamic linking. */

    enum relocation_kind (*relocation_kind)(uint32_t type);
    /** The PLT entry that starts the code. `sh_entsize` is its section's. */
    struct plt_entry (*plt_entry)(struct span code, uint64_t address, uint64_t sh_entsize);
    /** How far the PLT has moved the stack pointer down since the call, at `pc` in the code. */
    unsigned (*plt_stack_bytes)(struct span code, uint64_t address, uint64_t pc);
};

/* These give NULL for an architecture that memprof does not have. */
const struct arch *arch_of_elf_machine(unsigned elf_machine);
const struct arch *arch_of_host(void);

/** A copy with Go's calling convention. Without the register ABI, arguments are on the stack. */
static inline struct arch arch_for_go(const struct arch *arch, bool has_register_abi)
{
    struct arch go = *arch;
    go.is_go = true;
    go.arguments = arch->go_arguments;
    go.argument_count = has_register_abi ? arch->go_argument_count : 0;
    go.call_clobbered = arch->general_registers & ~REGISTER_BIT(arch->sp) & ~REGISTER_BIT(arch->fp);
    go.red_zone_bytes = 0;
    return go;
}

/** What a call pushes. A function's CFA is this far above the stack pointer at its entry. */
static inline int arch_call_push_bytes(const struct arch *arch)
{
    return arch->link == NO_REGISTER ? WORD_BYTES : 0;
}

/** The register that DWARF's return address column stands for. */
static inline uint8_t arch_return_register(const struct arch *arch)
{
    return arch->link == NO_REGISTER ? arch->pc : arch->link;
}

/** The address that a pointer with a tag leads to. A kernel address keeps its top bits set. */
static inline uint64_t arch_untagged(const struct arch *arch, uint64_t address)
{
    return (uint64_t)((int64_t)(address << arch->tag_bits) >> arch->tag_bits);
}

static inline void registers_forget_flags(const struct arch *arch, struct registers *registers)
{
    registers->valid &= arch->general_registers | REGISTER_BIT(arch->sp) | REGISTER_BIT(arch->pc);
}

/** NO_REGISTER for one that no sample holds. */
static inline uint8_t arch_register_from_dwarf(const struct arch *arch, unsigned number)
{
    return number < arch->dwarf_register_count ? arch->dwarf_registers[number] : NO_REGISTER;
}
