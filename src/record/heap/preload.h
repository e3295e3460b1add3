/* Has the workload load the allocation shim through LD_PRELOAD. */
#pragma once

#include "record/heap/rings.h"

/** Changes this process's environment so that the programs that it starts load the shim and report
 *  to the rings, unless the command cannot load it. Call it while there is one thread. */
struct error *heap_preload(const struct heap_rings *rings, const char *command) MUST_CHECK;
