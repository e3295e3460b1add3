/* How far the naming of samples got. */
#pragma once

#include "resolve/resolved_sample.h"

/** How much of an event's cost got a name, and why the rest did not. Samples that made no access,
 * or fell in the shim, count nowhere. */
struct coverage {
    uint64_t accesses;
    uint64_t with_object; /* a variable or an allocation site */
    uint64_t with_type;
    uint64_t on_heap, with_holder; /* the latter only where the holder is a key */
    uint64_t unresolved[UNRESOLVED_COUNT];
};

void coverage_add(struct coverage *coverage, struct resolved_sample *resolved, bool names_holders);
