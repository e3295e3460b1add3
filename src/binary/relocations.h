/* A binary's dynamic relocations: what the loader writes into its GOT and its other pointers. */
#pragma once

#include "arch/arch.h"
#include "base/vec.h"
#include "binary/elf_file.h"

struct relocation {
    uint64_t address;
    enum relocation_kind kind;
    const char *symbol; /* borrowed from the file; NULL means the image itself */
    uint64_t addend;
};

struct relocations {
    VEC(struct relocation) all;
};

/** With no `arch`, all are RELOCATION_OTHER. */
void relocations_load(struct relocations *relocations, const struct elf_file *file,
                      const struct arch *arch);
void relocations_clear(struct relocations *relocations);
/** The relocation of the slot at exactly this address, or NULL. */
const struct relocation *relocations_at(const struct relocations *relocations, uint64_t address);
