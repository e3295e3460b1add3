/* Finds a stripped binary's separate debug file. */
#pragma once

#include "binary/store.h"
#include "perfdata/archive_writer.h"

#define VDSO_NAME "[vdso]"
#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

/** Whose expanded debug sections the store may keep. */
enum section_keeping {
    KEEPS_NO_SECTIONS,
    KEEPS_SECTIONS_OF_STORED, /* of the binaries that it has, which after --no-store are none */
    KEEPS_ALL_SECTIONS,
};

/** Where files are looked for besides their recorded paths. Members may be NULL. */
struct search_paths {
    const char *symfs;
    struct store *store;
    /* With an archive, the paths in the recording and in its files are not followed. */
    const struct archive *archive;
    struct archive_writer *copy; /* gets each file that is found */
    bool may_download;           /* from the servers in DEBUGINFOD_URLS */
    enum section_keeping section_keeping;
};

/** The store, if it may keep the sections of this binary's debug files; else NULL. */
const struct store *store_for_sections(const struct search_paths *paths,
                                       const struct file_identity *identity);

/** The name in an archive of a binary, and of its debug files. The caller frees it. */
char *member_name_of(const struct file_identity *identity, const char *path);

/** A file with the binary's DWARF, or failing that its symtab, found by build id or debuglink and
 *  verified; or else its MiniDebugInfo; or NULL. `path` is the binary's recorded path. */
struct elf_file *debug_file_find(const struct elf_file *binary, const char *path,
                                 const struct file_identity *identity,
                                 const struct search_paths *paths);
/** Only where it may not stay: next to the binary, or in a container's own /usr/lib/debug. `root`
 *  is the process's root directory, or "". */
struct elf_file *debug_file_find_nearby(const struct elf_file *binary, const char *root,
                                        const char *path);
/** The file into which dwz moved what `user` shares with others, verified; or NULL. `link` and
 *  `id` are what `user` says of it. */
struct elf_file *debug_file_find_dwz(const struct elf_file *user, const char *path,
                                     const char *link, struct span id,
                                     const struct search_paths *paths);
