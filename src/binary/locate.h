/* Finds the file that a mapping was made from, at its path or in a cache. A file that is known to
 * differ, by build id, content hash, code, inode, age or layout, is never returned. */
#pragma once

#include "base/file_times.h"
#include "binary/debug_file.h"
#include "sample/record.h"

/** How the file at a mapping's path relates to the one that was mapped. */
enum likeness {
    LIKENESS_ABSENT,
    LIKENESS_SAME,
    LIKENESS_UNPROVEN, /* a system file, and the recording names neither it nor its machine */
    LIKENESS_FOREIGN,  /* a system file that the recording does not identify, of another machine */
    LIKENESS_CHANGED,
    LIKENESS_OVERWRITTEN, /* during the recording, and nothing tells which version ran */
    LIKENESS_MISFIT,      /* the one under --symfs cannot have been mapped like this */
    LIKENESS_NOT_ELF,
    LIKENESS_NOT_ARCHIVED, /* the path is not looked at */
};

/** The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_plain_path(const char *path);
/** The same for where a link in /proc leads; NULL if it cannot be read. */
char *link_plain_target(const char *link);

/** Every 64-bit process on this kernel has the same vDSO as ours. */
struct elf_file *own_vdso(void);
/** LIKENESS_SAME, LIKENESS_CHANGED or LIKENESS_UNPROVEN, by the open file's inode alone. */
enum likeness inode_likeness(int fd, const struct file_inode *inode);

/** After the recording, perhaps on another machine. `recorded` has the times of the recording's
 *  file. Sets *likeness if it finds a file at the path. Warns if all that it has is a damaged file.
 */
struct elf_file *locate_recorded(const struct record *record, const struct search_paths *search,
                                 const struct file_times *recorded, enum likeness *likeness);
