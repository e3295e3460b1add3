/* A binary's DWARF. Only the units that are asked about are read. */
#pragma once

#include "base/error.h"
#include "binary/debug_file.h"

#include <dwarfvars.h>

struct debug_info;

/** Borrows the file. `path` and `identity` are the binary's. */
struct error *debug_info_open(struct elf_file *file, const char *path,
                              const struct file_identity *identity,
                              const struct search_paths *paths, struct debug_info **result)
    MUST_CHECK;
void debug_info_free(struct debug_info *info);
DEFINE_OWNED(debug_info)

/** The innermost source line of the instruction: a path with its directory, or NULL; and a line. */
const char *debug_info_source(struct debug_info *info, uint64_t address, unsigned *line);

/** Never NULL, and lasts as long as `info`. */
struct dwarfvars *debug_info_variables(struct debug_info *info);
