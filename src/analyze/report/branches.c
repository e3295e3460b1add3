#include "analyze/report/branches.h"

/** One stack of the row. */
struct climber {
    uint32_t frame;
    struct numbered_stack rest; /* its callers */
    uint64_t rest_hash;
    const struct stack_total *total;
};

void branches_clear(struct branches *branches)
{
    vec_clear(&branches->all);
}

void climb_clear(struct climb *climb)
{
    vec_clear(&climb->climbers);
}

/* A stack's hash is the sum of these, so that leaving a frame behind is a subtraction. */
static uint64_t frame_hash(uint32_t frame, uint32_t callers)
{
    uint64_t hash = ((uint64_t)callers << 32 | frame) + 1;
    for (int round = 0; round < 2; round++)
        hash = (hash ^ hash >> 32) * HASH_MULTIPLIER;
    return hash ^ hash >> 32;
}

static void move_up(struct climber *climber)
{
    struct numbered_stack *rest = &climber->rest;
    climber->frame = rest->count ? *rest->frames++ : NO_FRAME;
    if (rest->count)
        climber->rest_hash -= frame_hash(climber->frame, --rest->count);
}

static enum stack_status ending_of(const struct climber *climber)
{
    return climber->frame == NO_FRAME ? climber->rest.status : STACK_ABSENT;
}

static uint64_t place_of(const struct climber *climber)
{
    return (uint64_t)ending_of(climber) << 32 | climber->frame;
}

static int by_place(const void *left, const void *right)
{
    const struct climber *a = left, *b = right;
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
    const struct branch *a = left, *b = right;
    const struct climb *climb = context;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    const struct named_frame *x =
        a->frame == NO_FRAME ? &none : caller_tree_frame(climb->tree, a->frame);
    const struct named_frame *y =
        b->frame == NO_FRAME ? &none : caller_tree_frame(climb->tree, b->frame);
    int order = compare_text(x->label, y->label);
    order = order ? order : compare_text(x->srcline, y->srcline);
    order = order ? order : compare_text(x->object, y->object);
    return order ? order : COMPARE(x->marks + a->ending, y->marks + b->ending);
}

static uint64_t callers_id(const struct climber *climber)
{
    return climber->rest.count ? climber->rest_hash + climber->rest.status : 0;
}

/* Of the climbers from `first` on that stand where it does. */
static struct branch branch_at(const struct climb *climb, size_t first, size_t end)
{
    const struct climber *leader = &climb->climbers.items[first];
    struct branch branch = {leader->frame, ending_of(leader), .callers_id = callers_id(leader),
                            .first = first};
    for (const struct climber *climber = leader;
         first + branch.count < end && place_of(climber) == place_of(leader); climber++) {
        branch.count++;
        branch.cost += climber->total->amount.cost;
        if (branch.callers_id != callers_id(climber))
            branch.callers_id = 0;
    }
    return branch;
}

static struct branches part_climbers(struct climb *climb, size_t first, size_t end)
{
    struct branches branches = {0};
    if (first >= end)
        return branches;
    array_sort(climb->climbers.items + first, end - first, sizeof(struct climber), by_place);
    for (; first < end; first += vec_last(&branches.all)->count)
        vec_push(&branches.all, branch_at(climb, first, end));
    qsort_r(branches.all.items, branches.all.count, sizeof(struct branch), by_cost, climb);
    return branches;
}

struct branches climb_start(struct climb *climb, uint32_t row)
{
    struct stack_totals totals = caller_tree_totals(climb->tree, row);
    climb->climbers.count = 0;
    for (size_t i = 0; i < totals.count; i++) {
        struct climber climber = {.rest = caller_tree_numbered(climb->tree, &totals.all[i]),
                                  .total = &totals.all[i]};
        for (uint32_t j = 0; j < climber.rest.count; j++)
            climber.rest_hash += frame_hash(climber.rest.frames[j], climber.rest.count - 1 - j);
        move_up(&climber);
        /* Its line is no call, and would repeat all the callers for each line of a loop. */
        if (climber.frame != NO_FRAME)
            climber.frame = climber.rest.function;
        vec_push(&climb->climbers, climber);
    }
    return part_climbers(climb, 0, totals.count);
}

bool climb_step(struct climb *climb, struct branch *branch, struct branches *callers)
{
    if (branch->frame == NO_FRAME)
        return false;
    size_t end = branch->first + branch->count;
    for (size_t i = branch->first; i < end; i++)
        move_up(&climb->climbers.items[i]);
    struct branch leading = branch_at(climb, branch->first, end);
    if (leading.count < branch->count) {
        *callers = part_climbers(climb, branch->first, end);
        return false;
    }
    *branch = leading;
    return true;
}
