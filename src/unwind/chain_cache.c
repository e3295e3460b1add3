#include "unwind/chain_cache.h"

#include <xxhash.h>

/* Past so many, it starts afresh. */
#define MAX_VERDICTS (1U << 18)

struct chain_cache chain_cache_make(void)
{
    return (struct chain_cache){TABLE_OF(struct chain_verdict)};
}

void chain_cache_clear(struct chain_cache *cache)
{
    table_clear(&cache->verdicts);
}

struct chain_verdict *chain_cache_find(struct chain_cache *cache, const struct address_space *space,
                                       const struct sample *sample)
{
    if (sample->registers.valid || sample->stack.size || !sample->callchain.size)
        return NULL;
    if (cache->verdicts.count == MAX_VERDICTS)
        table_empty(&cache->verdicts);
    uint64_t key = XXH3_64bits(sample->callchain.bytes, sample->callchain.size) ^
                   (space->code_version + (sample->evsel->index << 2 | sample->mode));
    return table_insert(&cache->verdicts, &key, NULL);
}

void chain_verdict_learn(struct chain_verdict *verdict, struct span user_chain,
                         const struct call_stack *calls)
{
    if (calls->count > chain_length(user_chain))
        return;
    for (size_t i = 0; i < calls->count; i++) {
        const struct frame *frame = &calls->frames[i];
        if (frame->pc != chain_at(user_chain, i) || frame->is_interrupted != !i)
            return;
    }
    verdict->count = calls->count;
    verdict->status = calls->status;
}

struct call_stack chain_verdict_stack(const struct chain_verdict *verdict, struct span user_chain,
                                      struct frame_list *storage)
{
    uint32_t count = (uint32_t)MIN(verdict->count, chain_length(user_chain));
    vec_reserve(&storage->frames, count);
    struct frame *frames = storage->frames.items;
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct frame){.pc = chain_at(user_chain, i), .is_interrupted = !i};
    return (struct call_stack){.frames = frames, .count = count, .status = verdict->status};
}
