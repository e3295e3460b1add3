#include "process/allocation_stacks.h"

#include "base/memory.h"

#include <string.h>
#include <xxhash.h>

#define FEWEST_WORTH_A_SWEEP 4096

struct entry {
    XXH128_hash_t key;
    struct allocation_stack *stack;
};

struct allocation_stacks allocation_stacks_make(void)
{
    return (struct allocation_stacks){.by_hash = TABLE_OF(struct entry)};
}

void allocation_stacks_clear(struct allocation_stacks *stacks)
{
    TABLE_FOR(struct entry, entry, &stacks->by_hash)
        free(entry->stack);
    table_clear(&stacks->by_hash);
}

static void sweep(struct allocation_stacks *stacks)
{
    struct table kept = TABLE_OF(struct entry);
    TABLE_FOR(struct entry, entry, &stacks->by_hash) {
        if (entry->stack->users)
            ((struct entry *)table_insert(&kept, &entry->key, NULL))->stack = TAKE(entry->stack);
    }
    allocation_stacks_clear(stacks);
    *stacks = (struct allocation_stacks){kept, kept.count};
}

struct allocation_stack *allocation_stacks_intern(struct allocation_stacks *stacks,
                                                  const uint64_t *callers, uint32_t count)
{
    if (stacks->by_hash.count > 2 * stacks->count_after_sweep + FEWEST_WORTH_A_SWEEP)
        sweep(stacks);
    size_t size = count * sizeof *callers;
    XXH128_hash_t hash = XXH3_128bits(callers, size);
    struct entry *entry = table_insert(&stacks->by_hash, &hash, NULL);
    if (!entry->stack) {
        entry->stack = allocate(1, sizeof *entry->stack + size);
        entry->stack->count = count;
        memcpy(entry->stack->callers, callers, size);
    }
    entry->stack->users++;
    return entry->stack;
}
