/* Finds the very file that a mapping was made from. A file that differs is never returned. */
#pragma once

#include "binary/debug_file.h"
#include "sample/event.h"

#include <time.h>

#define VDSO_NAME "[vdso]"

/** The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_plain_path(const char *path);

/** While the process may still run: its own view of the file comes first. */
struct elf_file *locate_running(uint32_t pid, const struct mapping_event *mapping);

/** Later, perhaps on another machine. `recorded` is when the recording was last written, or zero.
 *  Sets *differs if a file is at the path but is not the one. */
struct elf_file *locate_recorded(const struct mapping_event *mapping,
                                 const struct search_paths *search, struct timespec recorded,
                                 bool *differs);
