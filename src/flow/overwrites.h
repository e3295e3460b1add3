/* Whether the code around a load also stores to the place that it loads from. */
#pragma once

#include "flow/dataflow.h"

enum overwrite {
    NOT_OVERWRITTEN,
    OVERWRITTEN,
    /* With what it got from the loaded pointer, as a pool's next free place is, or the head of its
     * free list. */
    ADVANCED,
};

/** `load` is a value. */
enum overwrite overwrite_of_load(const struct dataflow *flow, uint32_t load);
