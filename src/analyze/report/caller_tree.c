#include "analyze/report/caller_tree.h"

/** One stack of the row. */
struct stack_cursor {
    uint32_t frame;
    enum stack_status beginning;
    struct numbered_stack rest; /* whose count is of the frames to come */
    uint32_t length;
    uint64_t rest_hash;
    const struct stack_total *total;
};

void caller_nodes_clear(struct caller_nodes *nodes)
{
    vec_clear(&nodes->all);
}

void caller_walk_clear(struct caller_walk *walk)
{
    vec_clear(&walk->cursors);
}

/* A stack's hash is the sum of these, so that leaving a frame behind is a subtraction. */
static uint64_t frame_hash(uint32_t frame, uint32_t callers)
{
    uint64_t hash = ((uint64_t)callers << 32 | frame) + 1;
    for (int round = 0; round < 2; round++)
        hash = (hash ^ hash >> 32) * HASH_MULTIPLIER;
    return hash ^ hash >> 32;
}

/* The frame that is followed by `left` more. */
static uint32_t frame_before(const struct caller_walk *walk, const struct stack_cursor *cursor,
                             uint32_t left)
{
    uint32_t depth = walk->options.starts_outermost ? left : cursor->length - 1 - left;
    /* The innermost line is no call, and would repeat all the callers for each line of a loop. */
    return depth ? cursor->rest.frames[depth] : cursor->rest.function;
}

static void move_up(const struct caller_walk *walk, struct stack_cursor *cursor)
{
    struct numbered_stack *rest = &cursor->rest;
    cursor->beginning = STACK_ABSENT;
    cursor->frame = rest->count ? frame_before(walk, cursor, --rest->count) : NO_FRAME;
    if (cursor->frame != NO_FRAME)
        cursor->rest_hash -= frame_hash(cursor->frame, rest->count);
}

static enum stack_status ending_of(const struct stack_cursor *cursor)
{
    return cursor->frame == NO_FRAME ? cursor->rest.status : STACK_ABSENT;
}

static uint64_t place_of(const struct stack_cursor *cursor)
{
    return (uint64_t)(ending_of(cursor) + cursor->beginning) << 32 | cursor->frame;
}

static int by_place(const void *left, const void *right)
{
    const struct stack_cursor *a = left, *b = right;
    return place_of(a) != place_of(b) ? COMPARE(place_of(a), place_of(b))
                                      : COMPARE(a->total, b->total);
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

/* Names break ties, so that the order never depends on which frame was met first. */
static int by_cost(const void *left, const void *right, void *context)
{
    static const struct named_frame none;
    const struct caller_node *a = left, *b = right;
    const struct caller_walk *walk = context;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    const struct named_frame *x =
        a->frame == NO_FRAME ? &none : row_stacks_frame(walk->stacks, a->frame);
    const struct named_frame *y =
        b->frame == NO_FRAME ? &none : row_stacks_frame(walk->stacks, b->frame);
    int order = compare_text(x->label, y->label);
    order = order ? order : compare_text(x->srcline, y->srcline);
    order = order ? order : compare_text(x->dso, y->dso);
    return order
               ? order
               : COMPARE(x->marks + a->ending + a->beginning, y->marks + b->ending + b->beginning);
}

static uint64_t callers_id(const struct stack_cursor *cursor)
{
    return cursor->rest.count ? cursor->rest_hash + cursor->rest.status : 0;
}

/* Of the cursors from `first` on that stand where it does. */
static struct caller_node caller_node_at(const struct caller_walk *walk, size_t first, size_t end)
{
    const struct stack_cursor *leader = &walk->cursors.items[first];
    struct caller_node node = {leader->frame, ending_of(leader), leader->beginning,
                               .callers_id = callers_id(leader), .first = first};
    for (const struct stack_cursor *cursor = leader;
         first + node.count < end && place_of(cursor) == place_of(leader); cursor++) {
        node.count++;
        node.cost += cursor->total->amount.cost;
        if (node.callers_id != callers_id(cursor))
            node.callers_id = 0;
    }
    return node;
}

static struct caller_nodes part_cursors(struct caller_walk *walk, size_t first, size_t end)
{
    struct caller_nodes nodes = {0};
    if (first >= end)
        return nodes;
    array_sort(walk->cursors.items + first, end - first, sizeof(struct stack_cursor), by_place);
    for (; first < end; first += vec_last(&nodes.all)->count)
        vec_push(&nodes.all, caller_node_at(walk, first, end));
    qsort_r(nodes.all.items, nodes.all.count, sizeof(struct caller_node), by_cost, walk);
    return nodes;
}

struct caller_nodes caller_walk_start(struct caller_walk *walk, uint32_t row)
{
    struct stack_totals totals = row_stacks_totals(walk->stacks, row);
    walk->cursors.count = 0;
    for (size_t i = 0; i < totals.count; i++) {
        struct stack_cursor cursor = {.rest = row_stacks_numbered(walk->stacks, &totals.all[i]),
                                      .total = &totals.all[i]};
        cursor.length = cursor.rest.count;
        for (uint32_t left = 0; left < cursor.length; left++)
            cursor.rest_hash += frame_hash(frame_before(walk, &cursor, left), left);
        move_up(walk, &cursor);
        if (walk->options.starts_outermost) {
            cursor.beginning = cursor.rest.status;
            cursor.rest.status = STACK_COMPLETE;
        }
        vec_push(&walk->cursors, cursor);
    }
    return part_cursors(walk, 0, totals.count);
}

bool caller_walk_step(struct caller_walk *walk, struct caller_node *node,
                      struct caller_nodes *callers)
{
    if (node->frame == NO_FRAME)
        return false;
    size_t end = node->first + node->count;
    for (size_t i = node->first; i < end; i++)
        move_up(walk, &walk->cursors.items[i]);
    struct caller_node leading = caller_node_at(walk, node->first, end);
    if (leading.count < node->count) {
        *callers = part_cursors(walk, node->first, end);
        return false;
    }
    *node = leading;
    return true;
}
