#include "analyze/export/flame.h"

#include "base/table.h"

static void add_stack(struct table *nodes, struct named_stack stack, enum flame_root root,
                      uint64_t cost)
{
    uint64_t parent = 0;
    for (size_t i = 0; i < stack.count; i++) {
        const struct named_frame *frame =
            &stack.frames[root == FROM_INNERMOST ? i : stack.count - 1 - i];
        bool is_new = false;
        struct flame_node *node =
            table_insert(nodes, &(struct flame_key){frame->label, frame->dso, parent}, &is_new);
        if (is_new)
            node->serial = nodes->count;
        node->cost += cost;
        parent = node->serial;
    }
}

static int by_cost_then_serial(const void *left, const void *right)
{
    const struct flame_node *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->serial, b->serial);
}

struct flame flame_make(struct row_stacks *stacks, uint32_t row, enum flame_root root)
{
    SCOPED(table) nodes = TABLE_OF(struct flame_node);
    struct stack_totals totals = row_stacks_totals(stacks, row);
    for (size_t i = 0; i < totals.count; i++)
        add_stack(&nodes, row_stacks_outline(stacks, &totals.all[i]), root,
                  totals.all[i].amount.cost);

    struct flame flame = {0};
    TABLE_FOR(struct flame_node, node, &nodes)
        vec_push(&flame.nodes, *node);
    vec_sort(&flame.nodes, by_cost_then_serial);
    OWNED_MEMORY uint64_t *rank_by_serial = allocate(nodes.count + 1, sizeof *rank_by_serial);
    uint64_t rank = 0;
    VEC_FOR(node, &flame.nodes) {
        rank_by_serial[node->serial] = ++rank;
        node->key.parent = rank_by_serial[node->key.parent];
    }
    return flame;
}

void flame_clear(struct flame *flame)
{
    vec_clear(&flame->nodes);
}
