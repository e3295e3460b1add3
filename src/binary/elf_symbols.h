/* The symbol tables of an ELF file, sorted into functions, objects and thread-locals. */
#pragma once

#include "binary/elf_file.h"
#include "binary/relocations.h"
#include "binary/symbols.h"

struct elf_symbols {
    struct symbol_list functions, objects;
    struct symbol_list thread_locals; /* by offset in the TLS block */
    bool is_complete;                 /* there was a symtab, not only the exported names */
};

/** Reads both files' tables; `debug` and `arch` may be NULL. Names are borrowed from the files. */
void elf_symbols_load(struct elf_symbols *symbols, const struct elf_file *file,
                      const struct elf_file *debug, const struct arch *arch,
                      const struct relocations *relocations, struct names *names);
void elf_symbols_clear(struct elf_symbols *symbols);

/** The value of the symbol that the file exports under the name; false if it has none, or
 *  several versions at different addresses. */
bool elf_exported_value(const struct elf_file *file, const char *name, uint64_t *value);
/** The value of the symtab's first symbol of that name, a bare label too; 0 if there is none. */
uint64_t elf_symbol_value(const struct elf_file *file, const char *name);
