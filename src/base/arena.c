#include "base/arena.h"

#define BLOCK_BYTES ((size_t)64 << 10)

void *arena_allocate(struct arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->blocks.count || start + size > arena->block_size) {
        arena->block_size = MAX(size, BLOCK_BYTES);
        vec_push(&arena->blocks, allocate(arena->block_size, 1));
        start = 0;
    }
    arena->used = start + size;
    return *vec_last(&arena->blocks) + start;
}

void arena_clear(struct arena *arena)
{
    VEC_FOR(block, &arena->blocks)
        free(*block);
    vec_clear(&arena->blocks);
}
