/* perf's build-id cache, which `perf record` fills and `perf archive` carries to other machines. */
#pragma once

#include "binary/elf_file.h"

/** The entry's file of this name ("elf", "vdso" or "debug"; "" for the entry itself), if it has the
 *  identity. Looks in SYMFS/.debug, $PERF_BUILDID_DIR and ~/.debug. `symfs` may be NULL. */
struct elf_file *perf_cache_open(const char *symfs, const struct file_identity *identity,
                                 const char *name);
