/* DWARF call-frame information: which ranges of code .eh_frame describes, and the rules that say
 * where a function keeps its caller's registers at one pc. Registers have DWARF's numbers. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "binary/store.h"

#define MAX_SAVED_REGISTERS 16

struct range {
    uint64_t start, end;
};

struct fde {
    struct range range;
    uint64_t address; /* of the FDE itself */
};

/** It gives the bounds of functions that have no symbol. */
struct fde_index {
    VEC(struct fde) ranges;
};

void fde_index_load(struct fde_index *index, const struct elf_file *file);
void fde_index_clear(struct fde_index *index);
/** The FDE that holds the address, or NULL. */
const struct fde *fde_index_find(const struct fde_index *index, uint64_t address);

struct saved_register {
    int32_t cfa_offset;
    uint8_t number;
};

struct frame_rule {
    /* The CFA is a register plus an offset, unless it takes an expression. */
    bool has_plain_cfa;
    uint8_t cfa_register;
    int32_t cfa_offset;
    bool is_plain;     /* the CFA is, and every register is either unchanged or in `saved` */
    bool is_outermost; /* there is no return address */
    bool is_signal_return;
    uint8_t saved_count;
    struct saved_register saved[MAX_SAVED_REGISTERS];
};

/** The rules of one section. Zero-initialised, it has none. */
struct frame_rules {
    struct Dwarf *dwarf;
    struct Dwarf_CFI_s *cfi;
    struct table known;
};

/* Both borrow the file. */
void frame_rules_load_eh_frame(struct frame_rules *rules, const struct elf_file *file);
/** `store` is as for dwarf_open(). */
void frame_rules_load_debug_frame(struct frame_rules *rules, struct elf_file *file,
                                  const struct store *store);
void frame_rules_clear(struct frame_rules *rules);

/** The rule at a link-time pc, or NULL. Valid until the next call. */
const struct frame_rule *frame_rules_at(struct frame_rules *rules, uint64_t pc);
