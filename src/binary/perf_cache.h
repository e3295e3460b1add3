/* perf's build-id cache, which `perf record` fills and `perf archive` carries to other machines. */
#pragma once

#include "binary/elf_file.h"

#define PERF_CACHE_PLACES 3

/** Where one of the places below would have the entry's file; NULL if that place is not set. The
 *  caller frees it. */
char *perf_cache_path(size_t place, const char *symfs, const struct file_identity *identity,
                      const char *name);
/** The entry's file of this name ("elf", "vdso" or "debug"; "" for the entry itself), if it has the
 *  identity. Looks in SYMFS/.debug, $PERF_BUILDID_DIR and ~/.debug. `symfs` may be NULL. */
struct elf_file *perf_cache_open(const char *symfs, const struct file_identity *identity,
                                 const char *name);
