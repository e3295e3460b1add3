/* The live heap blocks of one process: those from its allocator, those from its own mmaps, and
 * those that its pools have carved from any memory. */
#pragma once

#include "process/address_space.h"
#include "process/block_set.h"
#include "sample/heap_protocol.h"

/** Executable memory, and since when it has held this code. */
struct code_mapping {
    uint64_t start, end;
    uint64_t file_hash; /* a hash of the file and of where it is loaded */
    uint64_t first_block_id;
};

/** Zero-initialised, it is empty. It is a user of its blocks' stacks. */
struct heap {
    struct block_set *allocated, *pooled;
    VEC(struct live_block) mapped; /* sorted and disjoint */
    VEC(struct code_mapping) code; /* likewise */
};

void heap_clear(struct heap *heap);
void heap_forget_blocks(struct heap *heap);
/** `to` must be empty. */
void heap_copy(struct heap *to, const struct heap *from);

/* A block takes the pooled blocks inside it along when it ends. */

/** As block_set_take(), for an allocated block. */
static inline void heap_free(struct heap *heap, uint64_t start, struct live_block *block)
{
    if (block_set_take(&heap->allocated, start, block) && heap->pooled)
        block_set_remove_within(&heap->pooled, block->start, block->size);
}
/** Of several that start there, it ends the newest. */
void heap_free_pooled(struct heap *heap, uint64_t start);
void heap_map(struct heap *heap, const struct live_block *block);
/** Ends or trims the mapped blocks in whole pages. Returns what the range covered of the block at
 *  its start, with a use of its stack; the id is 0 if there was none. */
struct live_block heap_unmap(struct heap *heap, uint64_t start, uint64_t size);
/** Follows the kernel's report of a mapping. No block so far has the id `next_block_id`. */
void heap_follow_mapping(struct heap *heap, const struct mmap_record *mapping,
                         uint64_t next_block_id);

/** Gives a complete sample its block, if it has one. The block borrows `callers`, where a caller
 *  whose code has been replaced since the allocation is 0. */
void heap_attach_block(const struct heap *heap, const struct address_space *space,
                       struct sample *sample, uint64_t callers[HEAP_MAX_CALLERS]);
