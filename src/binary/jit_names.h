/* Names the JIT code of one recording: by the maps that it keeps, or else by those that are still
 * in /tmp, unless they are evidently another process's. */
#pragma once

#include "base/file_times.h"
#include "binary/debug_file.h"
#include "sample/jit_map.h"

struct jit_names;

/** Borrows `kept`, which may be NULL, and `search`. `recorded` is of the recording's file. */
struct jit_names *jit_names_new(const struct jit_maps *kept, const struct search_paths *search,
                                struct file_times recorded);
void jit_names_free(struct jit_names *names);

/** As jit_map_find(). The line lasts as long as `names`. */
const struct jit_line *jit_names_find(struct jit_names *names, struct process_id process,
                                      uint64_t address, uint64_t time);
/** Whether an address of the process can have different names at different times. */
bool jit_names_may_change(const struct jit_names *names, struct process_id process);

/** Whether the open map may be believed: anyone can write to /tmp. Root reads the maps of the
 *  users whose programs it profiles. */
bool jit_map_is_trusted(int fd);
