/* Finds the file that holds what was stripped from a binary. */
#pragma once

#include "binary/store.h"

/** Where files are looked for besides their recorded paths. Members may be NULL. */
struct search_paths {
    const char *symfs;
    struct store *store;
};

/** A file with the binary's DWARF, or failing that its symtab, found by build id or debuglink and
 *  verified; or NULL. `path` is the binary's recorded path. */
struct elf_file *debug_file_find(const struct elf_file *binary, const char *path,
                                 const struct file_identity *identity,
                                 const struct search_paths *paths);
/** Only where a build leaves one: by debuglink, next to the binary. */
struct elf_file *debug_file_find_nearby(const struct elf_file *binary, const char *path);
