#include "analyze/row_stacks.h"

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

struct row_stacks {
    struct table frames, stacks, seen, totals;
    VEC(uint32_t) numbers;
    VEC(size_t) row_starts; /* in the totals, once they are sorted; one more than there are rows */
    VEC(struct named_frame) stack;
    bool merges_lines;
};

struct row_stacks *row_stacks_new(void)
{
    struct row_stacks *set = NEW(struct row_stacks);
    set->frames = TABLE_OF(struct known_frame);
    set->stacks = TABLE_OF(struct kept_stack);
    set->seen = TABLE_OF(struct seen_stack);
    set->totals = TABLE_OF(struct stack_total);
    return set;
}

void row_stacks_free(struct row_stacks *set)
{
    if (!set)
        return;
    table_clear(&set->frames);
    table_clear(&set->stacks);
    table_clear(&set->seen);
    table_clear(&set->totals);
    vec_clear(&set->numbers);
    vec_clear(&set->row_starts);
    vec_clear(&set->stack);
    free(set);
}

void row_stacks_merge_lines(struct row_stacks *set)
{
    set->merges_lines = true;
}

static uint32_t number_of(struct row_stacks *set, struct named_frame frame)
{
    frame.srcline = set->merges_lines ? NULL : frame.srcline;
    return table_index(&set->frames, table_insert(&set->frames, &frame, NULL));
}

/* Returns its index. */
static uint32_t keep_stack(struct row_stacks *set, struct named_stack stack)
{
    size_t first = set->numbers.count;
    vec_reserve(&set->numbers, first + stack.count);
    for (size_t i = 0; i < stack.count; i++)
        vec_push(&set->numbers, number_of(set, stack.frames[i]));
    XXH128_hash_t hash = XXH3_128bits_withSeed(set->numbers.items + first,
                                               stack.count * sizeof(uint32_t), stack.status);
    bool is_new = false;
    struct kept_stack *kept = table_insert(&set->stacks, &hash, &is_new);
    if (is_new) {
        struct named_frame function = stack.count ? stack.frames[0] : (struct named_frame){0};
        function.srcline = NULL;
        uint32_t number = number_of(set, function);
        *kept = (struct kept_stack){hash, first, (uint32_t)stack.count, number, stack.status};
    } else {
        set->numbers.count = first;
    }
    return table_index(&set->stacks, kept);
}

static uint32_t keep_stack_of_sample(struct row_stacks *set, struct resolved_sample *resolved)
{
    if (resolved->sample->calls.status != STACK_ABSENT)
        return keep_stack(set, resolved_stack(resolved));
    struct code_names *code = resolved_code(resolved);
    struct named_frame frame = {code->symbol, code->dso, code->label, code_srcline(code),
                                resolved->sample->mode == MODE_KERNEL ? FRAME_IS_KERNEL : 0};
    return keep_stack(set, (struct named_stack){&frame, 1, STACK_ABSENT});
}

void row_stacks_add(struct row_stacks *set, uint32_t row, struct resolved_sample *resolved)
{
    if (resolved->sample->calls.status != STACK_ABSENT)
        row_stacks_add_any(set, row, resolved);
}

void row_stacks_add_any(struct row_stacks *set, uint32_t row, struct resolved_sample *resolved)
{
    struct seen_key key = {resolved_stack_fingerprint(resolved), resolved->recording_index};
    bool is_new = false;
    struct seen_stack *seen = table_insert(&set->seen, &key, &is_new);
    if (is_new)
        seen->kept = keep_stack_of_sample(set, resolved);
    struct stack_total *total =
        table_insert(&set->totals, &(struct stack_total_key){row, seen->kept}, NULL);
    amount_add_sample(&total->amount, resolved);
}

static int by_row_then_cost(const void *left, const void *right)
{
    const struct stack_total *a = left, *b = right;
    return a->key.row != b->key.row ? COMPARE(a->key.row, b->key.row)
                                    : amount_compare(&a->amount, &b->amount);
}

void row_stacks_finish(struct row_stacks *set)
{
    table_clear(&set->seen);
    table_freeze(&set->totals);
    array_sort(set->totals.entries, set->totals.count, sizeof(struct stack_total),
               by_row_then_cost);
    TABLE_FOR(struct stack_total, total, &set->totals) {
        while (set->row_starts.count <= total->key.row)
            vec_push(&set->row_starts, table_index(&set->totals, total));
    }
    vec_push(&set->row_starts, set->totals.count);
}

bool row_stacks_is_empty(const struct row_stacks *set)
{
    return !set->totals.count;
}

struct stack_totals row_stacks_totals(const struct row_stacks *set, uint32_t row)
{
    if ((size_t)row + 1 >= set->row_starts.count)
        return (struct stack_totals){0};
    const size_t *start = &set->row_starts.items[row];
    return (struct stack_totals){table_entry(&set->totals, *start), start[1] - *start};
}

struct numbered_stack row_stacks_numbered(const struct row_stacks *set,
                                          const struct stack_total *total)
{
    const struct kept_stack *kept = table_entry(&set->stacks, total->key.stack);
    return (struct numbered_stack){set->numbers.items + kept->first, kept->count, kept->function,
                                   kept->status};
}

size_t row_stacks_frame_count(const struct row_stacks *set)
{
    return set->frames.count;
}

const struct named_frame *row_stacks_frame(const struct row_stacks *set, uint32_t number)
{
    return table_entry(&set->frames, number);
}

struct named_stack row_stacks_stack(struct row_stacks *set, const struct stack_total *total)
{
    struct numbered_stack stack = row_stacks_numbered(set, total);
    set->stack.count = 0;
    for (size_t i = 0; i < stack.count; i++)
        vec_push(&set->stack, *row_stacks_frame(set, stack.frames[i]));
    return (struct named_stack){set->stack.items, set->stack.count, stack.status};
}

struct named_stack row_stacks_outline(struct row_stacks *set, const struct stack_total *total)
{
    static const char *const endings[] = {
        [STACK_TRUNCATED] = "(truncated)", [STACK_UNRELIABLE] = "(unreliable)"};
    struct named_stack stack = row_stacks_stack(set, total);
    for (size_t i = stack.count; i-- > 0;) {
        if (set->stack.items[i].marks & FRAME_FOLLOWS_GAP)
            vec_insert(&set->stack, i, (struct named_frame){.label = GAP_TEXT});
    }
    if (endings[stack.status])
        vec_push(&set->stack, (struct named_frame){.label = endings[stack.status]});
    return (struct named_stack){set->stack.items, set->stack.count, stack.status};
}
