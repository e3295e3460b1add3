#include "analyze/caller_tree.h"

#include "base/table.h"

/** Stacks are kept from the outermost frame inward, as that is the part that they share. A link
 *  is known by its index plus one. */
struct link {
    struct link_key {
        struct named_frame frame;
        uint64_t caller; /* 0 for none */
    } key;
};

struct known_stack {
    struct known_key {
        uint64_t fingerprint;
        uint32_t row, recording;
    } key;
    size_t total;
};

/** One stack of the row that is being branched. */
struct climber {
    struct climber_place {
        struct named_frame frame;
        uint64_t ending;
    } place;
    uint64_t next;
    const struct stack_total *total;
};

struct caller_tree {
    struct table links, totals, known;
    VEC(uint64_t) rows; /* of the totals, once they are sorted */
    VEC(struct named_frame) stack;
    VEC(struct climber) climbers;
};

struct caller_tree *caller_tree_new(void)
{
    struct caller_tree *tree = NEW(struct caller_tree);
    tree->links = TABLE_OF(struct link);
    tree->totals = TABLE_OF(struct stack_total);
    tree->known = TABLE_OF(struct known_stack);
    return tree;
}

void caller_tree_free(struct caller_tree *tree)
{
    if (!tree)
        return;
    table_clear(&tree->links);
    table_clear(&tree->totals);
    table_clear(&tree->known);
    vec_clear(&tree->rows);
    vec_clear(&tree->stack);
    vec_clear(&tree->climbers);
    free(tree);
}

static size_t index_of_key(struct table *table, const void *key)
{
    return table_index(table, table_insert(table, key, NULL));
}

static size_t total_for(struct caller_tree *tree, uint32_t row, struct named_stack stack)
{
    uint64_t link = 0;
    for (size_t i = stack.count; i-- > 0;)
        link = index_of_key(&tree->links, &(struct link_key){stack.frames[i], link}) + 1;
    return index_of_key(&tree->totals, &(struct stack_total_key){row, stack.status, link});
}

static size_t total_for_sample(struct caller_tree *tree, uint32_t row, struct naming *naming)
{
    if (naming->sample->calls.status != STACK_ABSENT)
        return total_for(tree, row, naming_stack(naming));
    struct code_names *code = naming_code(naming);
    struct named_frame frame = {code->symbol, code->object, code->label, code_srcline(code),
                                naming->sample->mode == MODE_KERNEL ? FRAME_IS_KERNEL : 0};
    return total_for(tree, row, (struct named_stack){&frame, 1, STACK_ABSENT});
}

void caller_tree_add(struct caller_tree *tree, uint32_t row, struct naming *naming)
{
    if (naming->sample->calls.status != STACK_ABSENT)
        caller_tree_add_any(tree, row, naming);
}

void caller_tree_add_any(struct caller_tree *tree, uint32_t row, struct naming *naming)
{
    struct known_key key = {stack_fingerprint(&naming->thread->process->space, naming->sample), row,
                            naming->recording_index};
    bool is_new = false;
    struct known_stack *known = table_insert(&tree->known, &key, &is_new);
    if (is_new)
        known->total = total_for_sample(tree, row, naming);
    struct stack_total *total = table_entry(&tree->totals, known->total);
    amount_add(&total->amount, naming->totals->amount);
}

static int by_row_then_cost(const void *left, const void *right)
{
    const struct stack_total *a = left, *b = right;
    if (a->key.row != b->key.row)
        return COMPARE(a->key.row, b->key.row);
    if (a->amount.cost != b->amount.cost)
        return COMPARE(b->amount.cost, a->amount.cost);
    return COMPARE(a->key.innermost, b->key.innermost);
}

void caller_tree_finish(struct caller_tree *tree)
{
    table_clear(&tree->known);
    array_sort(tree->totals.entries, tree->totals.count, sizeof(struct stack_total),
               by_row_then_cost);
    TABLE_FOR(struct stack_total, total, &tree->totals)
        vec_push(&tree->rows, total->key.row);
}

bool caller_tree_is_empty(const struct caller_tree *tree)
{
    return !tree->totals.count;
}

struct stack_totals caller_tree_totals(const struct caller_tree *tree, uint32_t row)
{
    size_t first = vec_count_below(&tree->rows, row);
    size_t count = vec_count_up_to(&tree->rows, row) - first;
    return (struct stack_totals){count ? table_entry(&tree->totals, first) : NULL, count};
}

/* Returns the link's frame, and moves on to its caller. */
static struct named_frame follow(const struct caller_tree *tree, uint64_t *link)
{
    const struct link *found = table_entry(&tree->links, *link - 1);
    *link = found->key.caller;
    return found->key.frame;
}

struct named_stack caller_tree_stack(struct caller_tree *tree, const struct stack_total *total)
{
    tree->stack.count = 0;
    for (uint64_t link = total->key.innermost; link;)
        vec_push(&tree->stack, follow(tree, &link));
    return (struct named_stack){tree->stack.items, tree->stack.count, total->key.status};
}

struct named_stack caller_tree_outline(struct caller_tree *tree, const struct stack_total *total)
{
    static const char *const endings[] = {
        [STACK_TRUNCATED] = "(truncated)", [STACK_UNRELIABLE] = "(unreliable)"};
    for (size_t i = caller_tree_stack(tree, total).count; i-- > 0;) {
        if (tree->stack.items[i].marks & FRAME_FOLLOWS_GAP)
            vec_insert(&tree->stack, i, (struct named_frame){.label = GAP_TEXT});
    }
    if (endings[total->key.status])
        vec_push(&tree->stack, (struct named_frame){.label = endings[total->key.status]});
    return (struct named_stack){tree->stack.items, tree->stack.count, total->key.status};
}

void branches_clear(struct branches *branches)
{
    vec_clear(&branches->all);
}

static void climb(const struct caller_tree *tree, struct climber *climber)
{
    if (climber->next)
        climber->place = (struct climber_place){.frame = follow(tree, &climber->next)};
    else
        climber->place = (struct climber_place){.ending = climber->total->key.status};
}

static int compare_places(const struct climber *a, const struct climber *b)
{
    return memcmp(&a->place, &b->place, sizeof a->place);
}

static int by_place(const void *left, const void *right)
{
    const struct climber *a = left, *b = right;
    int order = compare_places(a, b);
    return order ? order : COMPARE(a->total, b->total);
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

/* Names break ties, so that the order never depends on where strings were allocated. */
static int by_cost(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    int order = compare_text(a->frame.label, b->frame.label);
    order = order ? order : compare_text(a->frame.srcline, b->frame.srcline);
    order = order ? order : compare_text(a->frame.object, b->frame.object);
    return order ? order : COMPARE(a->frame.marks + a->ending, b->frame.marks + b->ending);
}

static uint64_t callers_id(const struct climber *climber)
{
    return climber->next ? climber->next * (STACK_UNRELIABLE + 1) + climber->total->key.status : 0;
}

static struct branches group_climbers(struct caller_tree *tree, size_t first, size_t count)
{
    struct branches branches = {0};
    struct climber *all = tree->climbers.items;
    if (count)
        array_sort(all + first, count, sizeof *all, by_place);
    for (size_t i = first; i < first + count; i++) {
        if (i == first || compare_places(&all[i - 1], &all[i]))
            vec_push(&branches.all, (struct branch){all[i].place.frame, all[i].place.ending,
                                                    .callers_id = callers_id(&all[i]), .first = i});
        struct branch *branch = vec_last(&branches.all);
        branch->count++;
        branch->cost += all[i].total->amount.cost;
        if (branch->callers_id != callers_id(&all[i]))
            branch->callers_id = 0;
    }
    vec_sort(&branches.all, by_cost);
    return branches;
}

struct branches caller_tree_innermost(struct caller_tree *tree, uint32_t row)
{
    struct stack_totals totals = caller_tree_totals(tree, row);
    tree->climbers.count = 0;
    for (size_t i = 0; i < totals.count; i++) {
        struct climber climber = {.next = totals.all[i].key.innermost, .total = &totals.all[i]};
        climb(tree, &climber);
        /* Its line is no call, and would repeat all the callers for each line of a loop. */
        climber.place.frame.srcline = NULL;
        vec_push(&tree->climbers, climber);
    }
    return group_climbers(tree, 0, totals.count);
}

struct branches caller_tree_callers_of(struct caller_tree *tree, const struct branch *callee)
{
    if (callee->ending != STACK_ABSENT)
        return (struct branches){0};
    for (size_t i = 0; i < callee->count; i++)
        climb(tree, &tree->climbers.items[callee->first + i]);
    return group_climbers(tree, callee->first, callee->count);
}
