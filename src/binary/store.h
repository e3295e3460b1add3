/* Copies of recorded binaries, so that a recording keeps its names after a rebuild.
 *
 * The store is $XDG_CACHE_HOME/memprof/store. Entries appear whole, by rename, so recorders can
 * share it. Past $MEMPROF_STORE_MB (default 2048) entries go that no recording has pinned. */
#pragma once

#include "binary/elf_file.h"

#define PACKAGE_SUFFIX ".dwp"
/** Starts the names of expanded sections. They can be made again, so they go first. */
#define STORE_SECTION_PREFIX "derived-section"

enum store_role {
    STORE_BINARY,
    STORE_DEBUG_FILE,
    STORE_PACKAGE,
};

struct store;

struct store *store_new(void);
void store_free(struct store *store);
DEFINE_OWNED(store)

/** Says which open recording needs the entries that are kept or pinned from now on. */
void store_serve(struct store *store, int recording_fd);
/** Says that it needs this entry, if there is one. store_save_pins() makes that last. */
void store_pin(struct store *store, const struct file_identity *identity);
void store_save_pins(struct store *store);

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
/** Whether sections of this size could be written, and would fit beside the other kinds of entry.
 * If so, the directory exists. */
bool store_has_room(const struct store *store, uint64_t size);
/** Evicts the sections that were used longest ago, while the store is over its limit. */
void store_evict_sections(const struct store *store);
/** Brings the store under its limit as far as pins allow, and says what came of that. */
void store_trim(struct store *store);
