/* The live blocks of one allocator, found by any address in them.
 *
 * Addresses are cut into cells at several scales. A block is listed in the cell of its start, at
 * the finest scale whose cells are as large as it. So an address has two cells to look in at each
 * scale, and a cell has few blocks. A copy shares all that neither side has changed since. */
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
/** Hands over the block that starts there, with the use of its stack; false if there is none. */
bool block_set_take(struct block_set **owner, uint64_t start, struct live_block *block);
/** The block that holds the address, or NULL. Where a free went unreported, the newest does. */
const struct live_block *block_set_find(const struct block_set *set, uint64_t address);
