/* Tells a chunk that a pool, an arena or a linked-in allocator carves up from a block that is one
 * object. The evidence is in the code that allocated it, so one answer holds for a call stack. */
#pragma once

#include "resolve/types/type_allocation.h"
#include "sample/sample.h"

/** A smaller block is never taken for a chunk. */
#define SMALLEST_CHUNK_BYTES 1024

enum pool_evidence {
    POOL_UNEXAMINED,
    POOL_NOT_ON_STACK, /* what keeps the block is still to be examined */
    POOL_KEPT,         /* by a pool; this counts only for a large block with no type */
    POOL_NONE,
    POOL_LIKELY,  /* if nothing gives the block a type */
    POOL_CARVING, /* a function on its stack carves something */
    POOL_KNOWN,   /* by the name of such a function */
};

/** What has been found for one allocation. It starts zero-initialised. */
struct pool_verdict {
    enum pool_evidence evidence;
    uint64_t block_size; /* of the last block */
    bool is_chunk;
};

bool block_is_chunk(struct typed_functions *functions, const struct allocation *allocation,
                    const struct block_type *type, const struct heap_block *block,
                    struct pool_verdict *verdict);
