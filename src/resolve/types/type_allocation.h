/* The `allocation` typing method: a heap block gets the pointer type that the allocator's result is
 * assigned to. */
#pragma once

#include "resolve/allocation.h"
#include "resolve/types/allocating_call.h"
#include "resolve/types/result_uses.h"

/* A block that could hold a few objects is as likely one larger object that starts with the type.
 */
#define FEWEST_UNSURE_ELEMENTS 32

/** What all the blocks from one call stack hold. */
struct block_type {
    struct pointee start; /* of the block; its offset is negative if a header comes first */
    enum block_extent extent;
    uint64_t later_part; /* see result_uses.h */
    bool may_be_twins;   /* a Rust function gave it that may have been merged with another type's */
    /* Of the outermost function that is known to get the block; see result_uses.h. */
    const struct code_names *last_user;
    struct keeper keeper;
    bool is_cut;
};

struct block_type type_allocation_find(struct typed_functions *functions,
                                       const struct allocation *allocation);
/** The place `offset` bytes, and any multiple of `stride`, into a block; normalized. */
struct pointee block_type_at(const struct block_type *type, uint64_t block_size, uint64_t offset,
                             uint64_t stride);
