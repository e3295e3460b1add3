#include "analyze/caller_tree.h"

#include "base/table.h"

#include <xxhash.h>

struct known_frame {
    struct named_frame key;
};

struct kept_stack {
    XXH128_hash_t key; /* of its frames and status, and wide enough to stand for them */
    size_t first;      /* in `numbers` */
    uint32_t count, function;
    enum stack_status status;
};

/** Stacks that differ in their addresses may have the same names. */
struct seen_stack {
    struct seen_key {
        uint64_t fingerprint, recording;
    } key;
    uint32_t kept;
};

struct caller_tree {
    struct table frames, stacks, seen, totals;
    VEC(uint32_t) numbers;
    VEC(size_t) row_starts; /* in the totals, once they are sorted; one more than there are rows */
    VEC(struct named_frame) stack;
};

struct caller_tree *caller_tree_new(void)
{
    struct caller_tree *tree = NEW(struct caller_tree);
    tree->frames = TABLE_OF(struct known_frame);
    tree->stacks = TABLE_OF(struct kept_stack);
    tree->seen = TABLE_OF(struct seen_stack);
    tree->totals = TABLE_OF(struct stack_total);
    return tree;
}

void caller_tree_free(struct caller_tree *tree)
{
    if (!tree)
        return;
    table_clear(&tree->frames);
    table_clear(&tree->stacks);
    table_clear(&tree->seen);
    table_clear(&tree->totals);
    vec_clear(&tree->numbers);
    vec_clear(&tree->row_starts);
    vec_clear(&tree->stack);
    free(tree);
}

static uint32_t number_of(struct caller_tree *tree, const struct named_frame *frame)
{
    return table_index(&tree->frames, table_insert(&tree->frames, frame, NULL));
}

/* Returns its index. */
static uint32_t keep_stack(struct caller_tree *tree, struct named_stack stack)
{
    size_t first = tree->numbers.count;
    vec_reserve(&tree->numbers, first + stack.count);
    for (size_t i = 0; i < stack.count; i++)
        vec_push(&tree->numbers, number_of(tree, &stack.frames[i]));
    XXH128_hash_t hash = XXH3_128bits_withSeed(tree->numbers.items + first,
                                               stack.count * sizeof(uint32_t), stack.status);
    bool is_new = false;
    struct kept_stack *kept = table_insert(&tree->stacks, &hash, &is_new);
    if (is_new) {
        struct named_frame function = stack.count ? stack.frames[0] : (struct named_frame){0};
        function.srcline = NULL;
        uint32_t number = number_of(tree, &function);
        *kept = (struct kept_stack){hash, first, (uint32_t)stack.count, number, stack.status};
    } else {
        tree->numbers.count = first;
    }
    return table_index(&tree->stacks, kept);
}

static uint32_t keep_stack_of_sample(struct caller_tree *tree, struct resolved_sample *resolved)
{
    if (resolved->sample->calls.status != STACK_ABSENT)
        return keep_stack(tree, resolved_stack(resolved));
    struct code_names *code = resolved_code(resolved);
    struct named_frame frame = {code->symbol, code->object, code->label, code_srcline(code),
                                resolved->sample->mode == MODE_KERNEL ? FRAME_IS_KERNEL : 0};
    return keep_stack(tree, (struct named_stack){&frame, 1, STACK_ABSENT});
}

void caller_tree_add(struct caller_tree *tree, uint32_t row, struct resolved_sample *resolved)
{
    if (resolved->sample->calls.status != STACK_ABSENT)
        caller_tree_add_any(tree, row, resolved);
}

void caller_tree_add_any(struct caller_tree *tree, uint32_t row, struct resolved_sample *resolved)
{
    struct seen_key key = {stack_fingerprint(&resolved->thread->process->space, resolved->sample),
                           resolved->recording_index};
    bool is_new = false;
    struct seen_stack *seen = table_insert(&tree->seen, &key, &is_new);
    if (is_new)
        seen->kept = keep_stack_of_sample(tree, resolved);
    struct stack_total *total =
        table_insert(&tree->totals, &(struct stack_total_key){row, seen->kept}, NULL);
    amount_add_sample(&total->amount, resolved);
}

static int by_row_then_cost(const void *left, const void *right)
{
    const struct stack_total *a = left, *b = right;
    return a->key.row != b->key.row ? COMPARE(a->key.row, b->key.row)
                                    : amount_compare(&a->amount, &b->amount);
}

void caller_tree_finish(struct caller_tree *tree)
{
    table_clear(&tree->seen);
    table_freeze(&tree->totals);
    array_sort(tree->totals.entries, tree->totals.count, sizeof(struct stack_total),
               by_row_then_cost);
    TABLE_FOR(struct stack_total, total, &tree->totals) {
        while (tree->row_starts.count <= total->key.row)
            vec_push(&tree->row_starts, table_index(&tree->totals, total));
    }
    vec_push(&tree->row_starts, tree->totals.count);
}

bool caller_tree_is_empty(const struct caller_tree *tree)
{
    return !tree->totals.count;
}

struct stack_totals caller_tree_totals(const struct caller_tree *tree, uint32_t row)
{
    if ((size_t)row + 1 >= tree->row_starts.count)
        return (struct stack_totals){0};
    const size_t *start = &tree->row_starts.items[row];
    return (struct stack_totals){table_entry(&tree->totals, *start), start[1] - *start};
}

struct numbered_stack caller_tree_numbered(const struct caller_tree *tree,
                                           const struct stack_total *total)
{
    const struct kept_stack *kept = table_entry(&tree->stacks, total->key.stack);
    return (struct numbered_stack){tree->numbers.items + kept->first, kept->count, kept->function,
                                   kept->status};
}

size_t caller_tree_frame_count(const struct caller_tree *tree)
{
    return tree->frames.count;
}

const struct named_frame *caller_tree_frame(const struct caller_tree *tree, uint32_t number)
{
    return table_entry(&tree->frames, number);
}

struct named_stack caller_tree_stack(struct caller_tree *tree, const struct stack_total *total)
{
    struct numbered_stack stack = caller_tree_numbered(tree, total);
    tree->stack.count = 0;
    for (size_t i = 0; i < stack.count; i++)
        vec_push(&tree->stack, *caller_tree_frame(tree, stack.frames[i]));
    return (struct named_stack){tree->stack.items, tree->stack.count, stack.status};
}

struct named_stack caller_tree_outline(struct caller_tree *tree, const struct stack_total *total)
{
    static const char *const endings[] = {
        [STACK_TRUNCATED] = "(truncated)", [STACK_UNRELIABLE] = "(unreliable)"};
    struct named_stack stack = caller_tree_stack(tree, total);
    for (size_t i = stack.count; i-- > 0;) {
        if (tree->stack.items[i].marks & FRAME_FOLLOWS_GAP)
            vec_insert(&tree->stack, i, (struct named_frame){.label = GAP_TEXT});
    }
    if (endings[stack.status])
        vec_push(&tree->stack, (struct named_frame){.label = endings[stack.status]});
    return (struct named_stack){tree->stack.items, tree->stack.count, stack.status};
}
