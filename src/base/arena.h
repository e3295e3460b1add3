/* Small objects that are freed together. They never move, and lie side by side, so that reading
 * many of them misses the cache less than it would after malloc. A zero-initialised arena is empty.
 */
#pragma once

#include "base/vec.h"

struct arena {
    VEC(char *) blocks;
    size_t used, block_size; /* of the last block */
};

/** Zeroed. `alignment` is a power of two, and no more than malloc's. */
void *arena_allocate(struct arena *arena, size_t size, size_t alignment)
    __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type), _Alignof(type)))
void arena_clear(struct arena *arena);
