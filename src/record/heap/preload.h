/* Finds the allocation shim, and has the workload load it through LD_PRELOAD. */
#pragma once

#include "record/heap/rings.h"

/** Sets *out, which must be NULL, to the shim's path. The caller frees it. */
struct error *heap_shim_find(char **out) MUST_CHECK;
/** Changes this process's environment so that the programs that it starts load the shim and report
 *  to the rings, unless the command cannot load it. Call it while there is one thread. */
struct error *heap_preload(const struct heap_rings *rings, const char *command) MUST_CHECK;
