/* The `allocation` method: the type that a heap block was given where it was allocated. */
#pragma once

#include "resolve/allocation.h"
#include "resolve/type_seeds.h"

/** What all the blocks from one call stack hold. */
struct block_type {
    struct pointee start; /* of the block; its offset is negative if a header comes first */
    enum block_extent {
        BLOCK_UNSURE,     /* its size has to tell whether it is an array */
        BLOCK_ARRAY,      /* its size was computed as that of one */
        BLOCK_FIRST_ONLY, /* other things may follow the first object */
    } extent;
};

struct block_type type_allocation_find(struct typed_functions *functions,
                                       const struct allocation *allocation);
/** The place `offset` bytes, and any multiple of `stride`, into a block; settled. */
struct pointee block_type_at(const struct block_type *type, uint64_t block_size, uint64_t offset,
                             uint64_t stride);
