/* Symbols that a recording carries itself, as simpleperf's do for the functions that were sampled.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/table.h"

/** In the protection of a mapping: its file's symbols have run-time addresses. */
#define PROT_JIT_SYMFILE 0x4000

/* The numbers are simpleperf's. */
enum recorded_kind {
    RECORDED_KERNEL = 0,
    RECORDED_MODULE = 1,
    RECORDED_ELF = 2,
    RECORDED_DEX = 3, /* its addresses are offsets in the file */
    RECORDED_SYMBOL_MAP = 4,
};

#define UNKNOWN_CODE_OFFSET UINT64_MAX

struct recorded_symbol {
    uint64_t start, end;
    const char *raw_name;
};

struct recorded_file {
    uint64_t key; /* the hash of the path */
    const char *path;
    enum recorded_kind kind;
    /* The address of its first code, and how far that is into the file, or a module's memory. */
    uint64_t code_address, code_offset;
    VEC(struct recorded_symbol) symbols; /* by address */
};

struct recorded_symbols {
    struct table files;
    struct arena strings;
    struct buffer kallsyms; /* the kernel's whole list; or empty */
};

struct recorded_symbols recorded_symbols_make(void);
void recorded_symbols_clear(struct recorded_symbols *all);

/** A copy that lasts as long as the symbols. */
const char *recorded_symbols_keep(struct recorded_symbols *all, const void *text, size_t length);
/** Takes over the file's symbols, and sorts them. It replaces an earlier file of that path. */
void recorded_symbols_add(struct recorded_symbols *all, struct recorded_file file);
/** NULL if there is none. `all` may be NULL. */
const struct recorded_file *recorded_symbols_file(const struct recorded_symbols *all,
                                                  const char *path);

/** What to subtract from a run-time address, in a mapping of the file, to get that of its symbols.
 */
uint64_t recorded_file_bias(const struct recorded_file *file, uint64_t start, uint64_t file_offset,
                            uint32_t protection);
/** NULL if none holds the address. */
const struct recorded_symbol *recorded_file_symbol(const struct recorded_file *file,
                                                   uint64_t address);
