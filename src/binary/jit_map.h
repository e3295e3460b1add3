/* /tmp/perf-PID.map, in which a JIT compiler names the code that it has made. */
#pragma once

#include "binary/symbols.h"

struct jit_map {
    struct symbol_list functions;
};

/** Reads the process's map. A missing file gives an empty map. */
void jit_map_load(struct jit_map *map, uint32_t pid, struct names *names);
void jit_map_clear(struct jit_map *map);
/** The function at a run-time address; its `raw_name` is interned. NULL if there is none, or if
 *  the address was used for several: the file does not say when. */
const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address);
