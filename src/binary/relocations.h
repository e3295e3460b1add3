/* What the dynamic loader writes into a binary's pointer slots. */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

enum relocation_kind {
    RELOCATION_OTHER,
    RELOCATION_ADDRESS,    /* of the symbol or the image, plus the addend */
    RELOCATION_TLS_MODULE, /* the first word of an argument to __tls_get_addr */
    RELOCATION_TLS_OFFSET, /* its second: an offset in the module's block */
    RELOCATION_TLS_STATIC, /* a thread-local's distance from the thread pointer */
};

struct relocation {
    uint64_t address;
    enum relocation_kind kind;
    const char *symbol; /* borrowed from the file; NULL means the image itself */
    uint64_t addend;
};

struct relocations {
    VEC(struct relocation) all;
};

void relocations_load(struct relocations *relocations, const struct elf_file *file);
void relocations_clear(struct relocations *relocations);
/** The relocation of the slot at exactly this address, or NULL. */
const struct relocation *relocations_at(const struct relocations *relocations, uint64_t address);
