/* How far the unwinder trusted each of the kernel's frame-pointer chains.
 *
 * Without registers, a sample's stack is the start of its chain, and the same each time. */
#pragma once

#include "base/table.h"
#include "process/address_space.h"
#include "sample/call_stack.h"

struct chain_verdict {
    uint64_t key;
    uint32_t count; /* of its frames that are kept; 0 until that is known */
    enum stack_status status;
};

struct chain_cache {
    struct table verdicts;
};

struct chain_cache chain_cache_make(void);
void chain_cache_clear(struct chain_cache *cache);

/** NULL if the sample's stack depends on more than its chain. Valid until the next call. */
struct chain_verdict *chain_cache_find(struct chain_cache *cache, const struct address_space *space,
                                       const struct sample *sample);
/** Remembers the unwound stack, if it is nothing but the start of the chain's user half. */
void chain_verdict_learn(struct chain_verdict *verdict, struct span user_chain,
                         const struct call_stack *calls);
/** The stack that was remembered. Its frames replace those in `storage`. */
struct call_stack chain_verdict_stack(const struct chain_verdict *verdict, struct span user_chain,
                                      struct frame_list *storage);
