/* Debug information that an ELF file holds in compressed form. */
#pragma once

#include "base/error.h"
#include "binary/store.h"

#include <elfutils/libdw.h>

/* Newer than some elf.h. */
#define COMPRESS_ZSTD 2

/** As dwarf_begin_elf(), but reads zstd with any libelf. Large sections are kept in the store,
 * unless that is NULL. The caller ends *out, after an error too. */
struct error *dwarf_open(struct elf_file *file, const struct store *store, Dwarf **out) MUST_CHECK;
/** Whether a section that is not expanded yet is compressed with zstd. */
bool has_zstd_sections(const struct elf_file *file);

/** The MiniDebugInfo in .gnu_debugdata, or NULL. Warns, naming `path`, if it is damaged. */
struct elf_file *mini_debug_info_open(const struct elf_file *file, const char *path);
