/* Large compressed debug sections, expanded once and kept in the store.
 *
 * Mapped from there, a section costs a later command no decompression, and memory only for the
 * pages that are read. An entry is named by the hash of the compressed bytes, and ends with a
 * checksum that each use verifies. */
#pragma once

#include "binary/store.h"

/** Puts the store's entries in the place of the file's large compressed sections, and makes those
 *  that are missing or damaged. A section for which that fails stays as it is. `store` may be NULL.
 */
void kept_sections_attach(struct elf_file *file, const struct store *store);
