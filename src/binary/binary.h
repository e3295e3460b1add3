/* An executable or shared library that a recording mentions.
 *
 * Addresses here are link-time addresses. Each table is read when first asked for, so only one
 * thread may use a binary. */
#pragma once

#include "binary/cfi.h"
#include "binary/debug_file.h"
#include "binary/debug_info.h"
#include "binary/elf_symbols.h"
#include "binary/folds.h"
#include "binary/go_table.h"

#define BINARY_PARTS 10
/* A kernel may have larger pages, so these only bound where a page starts and ends. */
#define LEAST_PAGE_BYTES UINT64_C(4096)
#define LEAST_PAGE_DOWN(address) ((address) & ~(LEAST_PAGE_BYTES - 1))
#define LEAST_PAGE_UP(address) LEAST_PAGE_DOWN((address) + LEAST_PAGE_BYTES - 1)

struct segment {
    uint64_t address, memory_size, file_offset, file_size;
    uint32_t flags; /* PF_* */
};

struct section_range {
    uint64_t start, end;
    const char *name;
};

struct binary_list {
    VEC(struct binary *) all;
};

struct binary {
    const char *path; /* as recorded; interned */
    const char *name; /* its last component; interned */
    struct file_identity identity;
    struct elf_file *file;
    const struct arch *arch; /* NULL if its code cannot be decoded */
    VEC(struct segment) segments;
    struct range extent; /* of all segments */
    struct range relro;  /* read-only once relocated */
    uint64_t tls_size;   /* of its thread-local block */
    int64_t tls_offset;  /* of that block from the thread pointer, in a main program */
    bool is_library;     /* made to be loaded by a program, even if it can also be run */

    /* Where its DWARF looks for the types that it only declares; may be NULL. */
    const struct binary_list *loaded_with;

    /* Private. */
    struct names *names;
    const struct search_paths *search;
    bool is_loaded[BINARY_PARTS];
    bool has_dwarf;
    struct elf_file *debug_file;
    struct debug_info *debug_info;
    struct elf_symbols symbols;
    struct folds folds;
    struct go_table *go_table;
    struct arch go_arch;
    struct relocations relocations;
    struct fde_index frames;
    struct frame_rules eh_frame, debug_frame;
    VEC(struct section_range) sections;
    struct table exports; /* the names that have been asked for */
};

/** An instruction, by its link-time address. `binary` is NULL if it is in none. */
struct code_place {
    struct binary *binary;
    uint64_t address;
};

/** Takes over the file; NULL if it has nothing to load. Borrows `search` and `names`. */
struct binary *binary_new(struct elf_file *file, const char *path,
                          const struct file_identity *identity, const struct search_paths *search,
                          struct names *names);
void binary_free(struct binary *binary);
DEFINE_OWNED(binary)

/** Whether it is linked for one address, not position-independent. */
static inline bool binary_is_fixed(const struct binary *binary)
{
    return binary->file->header.e_type == ET_EXEC;
}

/** NULL between and outside the segments. */
const struct segment *binary_segment_at(const struct binary *binary, uint64_t address);
/** The file's bytes from the address to the end of its segment; empty if there are none. */
struct span binary_bytes_at(const struct binary *binary, uint64_t address);
/** Whether the running program cannot change the byte at the address. */
bool binary_is_read_only(const struct binary *binary, uint64_t address);
/** The interned name of the section at the address, or NULL. */
const char *binary_section_at(struct binary *binary, uint64_t address);

struct elf_symbols *binary_symbols(struct binary *binary);
/** The symbol of the function that holds the address, or NULL. */
struct symbol *binary_function_symbol(struct binary *binary, uint64_t address);
/** As symbol_name(), and also unmangles the Fortran names that only DWARF tells from C's. */
const char *binary_function_name(struct binary *binary, struct symbol *symbol);
/** As elf_exported_value(), but searches only once for each name. */
bool binary_exported_value(struct binary *binary, const char *name, uint64_t *value);
const struct relocations *binary_relocations(struct binary *binary);
/** NULL without DWARF. */
struct debug_info *binary_debug_info(struct binary *binary);
/** Without opening it, which for a large program can take seconds. It may yet be unreadable. */
bool binary_has_debug_info(struct binary *binary);
/** Likewise. */
struct dwarfvars *binary_variables(struct binary *binary);
/** The innermost function that DWARF has at the address, or NULL. The binary may be NULL. */
const struct dwarfvars_function *binary_source_function(struct binary *binary, uint64_t address);
/** The innermost source line at the address: a path with its directory, or NULL; and its number. */
const char *binary_source_line(struct binary *binary, uint64_t address, unsigned *line);
/** The same as "file.c:27", interned; or NULL. */
const char *binary_srcline(struct binary *binary, uint64_t address);
/** As binary_source_function(), but for names and lines alone: Go's are from its own table. */
const struct dwarfvars_function *binary_innermost_call(struct binary *binary, uint64_t address);
/** NULL unless it has Go code. */
struct go_table *binary_go_table(struct binary *binary);
/** NULL unless the code at the address is Go's. */
const struct go_function *binary_go_function(struct binary *binary, uint64_t address);
/** Those of that function, or 0. */
unsigned binary_go_traits(struct binary *binary, uint64_t address);
/** `arch`, with the calling convention of the function at the address. */
const struct arch *binary_arch_at(struct binary *binary, uint64_t address);
/** The bounds of the function at the address, from .eh_frame or a symbol; false if not known. */
bool binary_function_at(struct binary *binary, uint64_t address, struct range *function);
/** The address of the FDE in .eh_frame that describes the pc, or 0. */
uint64_t binary_fde_address(struct binary *binary, uint64_t pc);
/** The call-frame rule at the pc, or NULL. Valid until the next call. */
const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t pc);
/** Whether the word that contains CFA + cfa_offset holds a saved register at the pc. */
bool binary_saved_register_at(struct binary *binary, uint64_t pc, int64_t cfa_offset,
                              unsigned *dwarf_register);
