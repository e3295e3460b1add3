/* Copies of recorded binaries, so that a recording keeps its names after a rebuild.
 *
 * The store is $XDG_CACHE_HOME/memprof/store. Entries appear whole, by rename, so recorders can
 * share it. Past $MEMPROF_STORE_MB (default 2048) the entries used longest ago go. */
#pragma once

#include "binary/elf_file.h"

enum store_role {
    STORE_BINARY,
    STORE_DEBUG_FILE,
};

struct store;

struct store *store_new(void);
void store_free(struct store *store);
DEFINE_OWNED(store)

/** NULL without a home. */
const char *store_directory(const struct store *store);
/** Where the entry would be; NULL without a home or an identity. The caller frees it. */
char *store_path(const struct store *store, const struct file_identity *identity,
                 enum store_role role);
/** The entry, not yet checked against the identity; or NULL. */
struct elf_file *store_open(const struct store *store, const struct file_identity *identity,
                            enum store_role role);
/** Keeps a copy of the file. A store that cannot be written costs one warning. */
void store_keep(struct store *store, const struct file_identity *identity, enum store_role role,
                struct span contents);
/** Brings the store under its limit, if anything was added. */
void store_trim(struct store *store);
