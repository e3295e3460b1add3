/* Finds the file that a mapping was made from, at its path or in a cache. A file that is known to
 * differ, by build id, content hash, inode or age, is never returned. */
#pragma once

#include "binary/debug_file.h"
#include "sample/record.h"

#include <time.h>

#define VDSO_NAME "[vdso]"

/** How the file at a mapping's path relates to the one that was mapped. */
enum likeness {
    LIKENESS_ABSENT,
    LIKENESS_SAME,
    LIKENESS_UNPROVEN, /* a system file, and the recording names neither it nor its machine */
    LIKENESS_FOREIGN,  /* a system file that the recording does not identify, of another machine */
    LIKENESS_CHANGED,
    LIKENESS_NOT_ELF,
};

/** The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_plain_path(const char *path);

/** While the process may still run: its own view of the file comes first. */
struct elf_file *locate_running(uint32_t pid, const struct mmap_record *mapping);

/** Later, perhaps on another machine. `recorded` is when the recording was last written, or zero.
 *  Sets *likeness if it finds a file at the path. Warns if all that it has is a damaged file. */
struct elf_file *locate_recorded(const struct mmap_record *mapping,
                                 const struct search_paths *search, struct timespec recorded,
                                 enum likeness *likeness);
