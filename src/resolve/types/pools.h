/* Tells a chunk that a pool, an arena or a linked-in allocator carves up from a block that is one
 * object. The evidence is in the code that allocated it, so one answer holds for a call stack. */
#pragma once

#include "resolve/types/type_allocation.h"
#include "sample/sample.h"

/** A smaller block is never taken for a chunk. */
#define SMALLEST_CHUNK_BYTES 1024

enum pool_evidence {
    POOL_UNEXAMINED,
    POOL_NONE,
    POOL_LIKELY,  /* if nothing gives the block a type */
    POOL_CARVING, /* a function on its stack carves something */
    POOL_KNOWN,   /* by the name of such a function */
};

/** `evidence` caches what is found for the allocation, and starts as POOL_UNEXAMINED. */
bool block_is_chunk(struct typed_functions *functions, const struct allocation *allocation,
                    const struct block_type *type, const struct heap_block *block,
                    enum pool_evidence *evidence);
