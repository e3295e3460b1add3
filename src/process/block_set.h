/* The live blocks of one allocator, found by any address in them.
 *
 * It is a hierarchical grid: each level cuts the address space into cells of one size. A block is
 * listed in the cell of its start, on the finest level whose cells are as large as it. A lookup
 * therefore reads two cells on each level. Copies share their memory until it is written. */
#pragma once

#include "process/allocation_stacks.h"

struct live_block {
    uint64_t start, size;
    uint64_t id; /* later blocks have higher ones; never 0 */
    struct allocation_stack *stack;
};

/** NULL is an empty set. Changing a set may replace it. */
struct block_set;

void block_set_free(struct block_set *set);
struct block_set *block_set_copy(struct block_set *set);

/** The set becomes a user of the block's stack. */
void block_set_add(struct block_set **owner, const struct live_block *block);
/** Likewise, and a larger block with the same start is sure to stay. */
void block_set_add_nested(struct block_set **owner, const struct live_block *block);
/** Hands over the block that starts there, with the use of its stack; false if there is none. */
bool block_set_take(struct block_set **owner, uint64_t start, struct live_block *block);
/** Ends the blocks that lie wholly in a range. */
void block_set_remove_within(struct block_set **owner, uint64_t start, uint64_t size);
/** The block that holds the address, or NULL. Where a free went unreported, the newest does. */
const struct live_block *block_set_find(const struct block_set *set, uint64_t address);
