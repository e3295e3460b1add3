/* Interns the call stacks that heap blocks were allocated from. They are counted and dropped once
 * unused, because a recursive program can make any number of them. */
#pragma once

#include "base/table.h"

struct allocation_stack {
    size_t users; /* a reference count */
    uint32_t count;
    uint64_t callers[];
};

struct allocation_stacks {
    struct table by_hash;
    size_t count_after_sweep;
};

struct allocation_stacks allocation_stacks_make(void);
void allocation_stacks_clear(struct allocation_stacks *stacks);
/** The one copy of the stack, with the caller counted as a user. */
struct allocation_stack *allocation_stacks_intern(struct allocation_stacks *stacks,
                                                  const uint64_t *callers, uint32_t count);
