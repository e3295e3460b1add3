#include "preload/memos.h"

#define UNREMEMBERED_SLOT 0
#define CHECKS_PER_TURN 4

struct __attribute__((packed)) check {
    uint64_t value;
    uint16_t distance; /* from the start, in words */
};

/* After the checks comes one that fails, so that their loop needs no other end. */
struct __attribute__((may_alias)) memo {
    const uint64_t *start;
    uint16_t reach; /* the greatest distance */
    uint16_t check_count;
    struct stack_label label;
    struct check checks[];
};

static uint64_t key_of(struct walk_start start)
{
    return (start.record->return_address ^ start.cfa << 20) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static struct memo_way *set_of(struct memos *memos, uint64_t key)
{
    return memos->sets[(key >> 16) % MEMO_SETS];
}

static uint32_t words_for(uint32_t check_count)
{
    size_t size = sizeof(struct memo) + (check_count + 1) * sizeof(struct check);
    return (uint32_t)((size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
}

void memos_forget(struct memos *memos)
{
    memset(memos->sets, 0, sizeof memos->sets);
    memos->count = memos->word_count = 0;
}

/* False if a word is out of reach. Frames beyond those that a block gets do not count. */
static bool fill(struct memo *memo, const struct walked_stack *stack, struct stack_bounds bounds)
{
    int depth_beyond = (int)(stack->kept + stack->added) - HEAP_MAX_CALLERS;
    uint64_t start = (uintptr_t)memo->start, reach = 0;
    struct check *check = memo->checks;
    for (uint32_t i = stack->word_count; i-- > 0 && stack->words[i].depth > depth_beyond;) {
        const struct stack_word *word = &stack->words[i];
        uint64_t distance = (word->address - start) / sizeof(uint64_t);
        reach = distance > reach ? distance : reach;
        *check++ = (struct check){word->value, (uint16_t)distance};
    }
    *check = (struct check){~memo->checks[0].value, memo->checks[0].distance};
    memo->check_count = (uint16_t)(check - memo->checks);
    memo->reach = (uint16_t)reach;
    return reach <= UINT16_MAX && (uintptr_t)(memo->start + reach) < bounds.end;
}

struct stack_label memos_add(struct memos *memos, const struct walked_stack *stack,
                             struct walk_start start, struct stack_bounds bounds)
{
    if (memos->word_count + words_for(stack->word_count) >= MEMO_WORDS ||
        memos->count + 1 == HEAP_STACK_SLOTS)
        memos_forget(memos);
    uint16_t at = (uint16_t)(memos->word_count + 1);
    struct memo *memo = (struct memo *)&memos->words[at];
    memo->start = (const uint64_t *)start.record;
    memo->label = (struct stack_label){UNREMEMBERED_SLOT, stack->is_nested};
    if (!fill(memo, stack, bounds))
        return memo->label;
    memo->label.slot = (uint16_t)++memos->count;
    memos->word_count += words_for(memo->check_count);

    uint64_t key = key_of(start);
    struct memo_way *set = set_of(memos, key);
    for (unsigned way = MEMO_WAYS - 1; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = (struct memo_way){(uint16_t)key, at};
    return memo->label;
}

/* In the walk's own order, so that each word is one that a new walk would read too. */
static bool still_holds(const struct memo *memo, const uint64_t *stack, struct stack_bounds bounds)
{
    if (memo->start != stack || (uintptr_t)(stack + memo->reach) >= bounds.end)
        return false;
    const struct check *check = memo->checks;
    const struct check *end = check + memo->check_count;
    for (;; check += CHECKS_PER_TURN) {
        for (unsigned i = 0; i < CHECKS_PER_TURN; i++) {
            if (stack[check[i].distance] != check[i].value)
                return check + i == end;
        }
    }
}

const struct stack_label *memos_recall(struct memos *memos, struct walk_start start,
                                       struct stack_bounds bounds)
{
    uint64_t key = key_of(start);
    struct memo_way *set = set_of(memos, key);
    for (unsigned way = 0; way < MEMO_WAYS && set[way].at; way++) {
        struct memo_way found = set[way];
        const struct memo *memo = (const struct memo *)&memos->words[found.at];
        if (found.key_bits != (uint16_t)key ||
            !still_holds(memo, (const uint64_t *)start.record, bounds))
            continue;
        if (way) {
            set[way] = set[way - 1];
            set[way - 1] = found;
        }
        return &memo->label;
    }
    return NULL;
}
