/* Finds the file that a mapping was made from, at its path or in a cache. A file that is known to
 * differ, by build id, content hash, inode or age, is never returned. */
#pragma once

#include "base/file_times.h"
#include "binary/debug_file.h"
#include "sample/record.h"

#define VDSO_NAME "[vdso]"

/** How the file at a mapping's path relates to the one that was mapped. */
enum likeness {
    LIKENESS_ABSENT,
    LIKENESS_SAME,
    LIKENESS_UNPROVEN, /* a system file, and the recording names neither it nor its machine */
    LIKENESS_FOREIGN,  /* a system file that the recording does not identify, of another machine */
    LIKENESS_CHANGED,
    LIKENESS_OVERWRITTEN, /* during the recording, and nothing tells which version ran */
    LIKENESS_NOT_ELF,
    LIKENESS_NOT_ARCHIVED, /* the path is not looked at */
};

/** The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_plain_path(const char *path);

/** Every 64-bit process on this kernel has the same vDSO as ours. */
struct elf_file *own_vdso(void);
/** LIKENESS_SAME, LIKENESS_CHANGED or LIKENESS_UNPROVEN, by the open file's inode alone. */
enum likeness inode_likeness(int fd, const struct file_inode *inode);

/** After the recording, perhaps on another machine. `recorded` has the times of the recording's
 *  file. Sets *likeness if it finds a file at the path. Warns if all that it has is a damaged file.
 */
struct elf_file *locate_recorded(const struct mmap_record *mapping,
                                 const struct search_paths *search,
                                 const struct file_times *recorded, enum likeness *likeness);
