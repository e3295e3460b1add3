/* Dominators are found by Cooper, Harvey and Kennedy's iteration. */
#include "flow/loops.h"

#define MAX_VALUES_FOLLOWED 128

/** One more block than the graph has, the root, leads to every entry. */
struct search {
    const struct flow_graph *graph;
    uint32_t root;
    uint32_t *finished; /* by block: its location in `order`, or NOT_FOUND if nothing leads to it */
    VEC(uint32_t) order; /* in which a depth-first walk left the blocks */
};

static void search_clear(struct search *search)
{
    free(search->finished);
    vec_clear(&search->order);
}

static uint32_t *none_found(size_t count)
{
    return memset(allocate(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

/* `untaken` and `next` chain each block's outgoing edges. */
static void walk_from(struct search *search, uint32_t entry, uint32_t *untaken,
                      const uint32_t *next, bool *is_seen)
{
    OWNED_VEC VEC(uint32_t) path = {0};
    vec_push(&path, entry);
    is_seen[entry] = true;
    while (path.count) {
        uint32_t block = *vec_last(&path), edge = untaken[block];
        if (edge == NOT_FOUND) {
            search->finished[block] = (uint32_t)search->order.count;
            vec_push(&search->order, vec_pop(&path));
            continue;
        }
        untaken[block] = next[edge];
        uint32_t to = search->graph->edges.items[edge].to;
        if (!is_seen[to])
            vec_push(&path, to);
        is_seen[to] = true;
    }
}

static void order_blocks(struct search *search)
{
    const struct flow_graph *graph = search->graph;
    OWNED_MEMORY uint32_t *untaken = none_found(search->root);
    OWNED_MEMORY uint32_t *next = none_found(graph->edges.count);
    OWNED_MEMORY bool *is_seen = allocate(search->root, sizeof *is_seen);
    for (uint32_t edge = 0; edge < graph->edges.count; edge++) {
        next[edge] = untaken[graph->edges.items[edge].from];
        untaken[graph->edges.items[edge].from] = edge;
    }
    for (uint32_t block = 0; block < search->root; block++) {
        if (graph->blocks.items[block].is_entry && !is_seen[block])
            walk_from(search, block, untaken, next, is_seen);
    }
    search->finished[search->root] = (uint32_t)search->order.count;
}

static uint32_t common_dominator(const struct search *search, const uint32_t *dominator, uint32_t a,
                                 uint32_t b)
{
    while (a != b) {
        if (search->finished[a] < search->finished[b])
            a = dominator[a];
        else
            b = dominator[b];
    }
    return a;
}

static bool refine_dominators(const struct search *search, uint32_t *dominator)
{
    bool has_changed = false;
    for (size_t i = search->order.count; i--;) {
        uint32_t number = search->order.items[i];
        const struct block *block = &search->graph->blocks.items[number];
        uint32_t found = block->is_entry ? search->root : NOT_FOUND;
        for (uint32_t j = 0; j < block->edge_count; j++) {
            uint32_t from = block_edges(search->graph, block)[j].from;
            if (dominator[from] != NOT_FOUND)
                found =
                    found == NOT_FOUND ? from : common_dominator(search, dominator, found, from);
        }
        has_changed |= dominator[number] != found;
        dominator[number] = found;
    }
    return has_changed;
}

/* Walks back from the edges that close the loop. `visitor` has the header that last came by. */
static void mark_loop(const struct flow_graph *graph, struct loops *loops, uint32_t header,
                      uint32_t *visitor)
{
    OWNED_VEC VEC(uint32_t) pending = {0};
    vec_push(&pending, header);
    loops->parent[header] = loops->header[header];
    while (pending.count) {
        const struct block *block = &graph->blocks.items[vec_pop(&pending)];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t from = block_edges(graph, block)[i].from;
            if (visitor[from] == header || !loops_dominates(loops, header, from))
                continue;
            visitor[from] = loops->header[from] = loops->header[header] = header;
            if (from != header)
                vec_push(&pending, from);
        }
    }
}

struct loops loops_find(const struct flow_graph *graph)
{
    uint32_t count = (uint32_t)graph->blocks.count;
    SCOPED(search) search = {graph, count, .finished = none_found(count + (size_t)1)};
    struct loops loops = {none_found(count), none_found(count), none_found(count)};
    order_blocks(&search);
    while (refine_dominators(&search, loops.dominator))
        continue;
    for (uint32_t block = 0; block < count; block++) {
        if (loops.dominator[block] == search.root)
            loops.dominator[block] = NOT_FOUND;
    }
    /* Outer loops come first, so inner ones mark their blocks last. */
    OWNED_MEMORY uint32_t *visitor = none_found(count);
    for (size_t i = search.order.count; i--;)
        mark_loop(graph, &loops, search.order.items[i], visitor);
    return loops;
}

void loops_clear(struct loops *loops)
{
    free(TAKE(loops->dominator));
    free(TAKE(loops->header));
    free(TAKE(loops->parent));
}

bool loops_dominates(const struct loops *loops, uint32_t earlier, uint32_t block)
{
    while (block != NOT_FOUND && block != earlier)
        block = loops->dominator[block];
    return block == earlier;
}

bool loops_contains(const struct loops *loops, uint32_t header, uint32_t block)
{
    uint32_t loop = loops->header[block];
    while (loop != NOT_FOUND && loop != header)
        loop = loops->parent[loop];
    return loop != NOT_FOUND;
}

enum motion {
    MOTION_STILL,
    MOTION_EVEN,
    MOTION_ERRATIC,
};

struct motion_search {
    const struct loops *loops;
    const struct dataflow *flow;
    uint32_t header;
    uint32_t open[MAX_VALUES_FOLLOWED]; /* the phis being followed */
    unsigned open_count, steps;
};

static enum motion motion_of(struct motion_search *search, uint32_t number);

static enum motion motion_of_phi(struct motion_search *search, uint32_t number)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        if (search->open[i] == number)
            return MOTION_EVEN;
    }
    const struct value *phi = &search->flow->values.items[number];
    enum motion motion = MOTION_STILL;
    search->open[search->open_count++] = number;
    for (uint32_t i = 0; i < phi->b && motion != MOTION_ERRATIC; i++) {
        enum motion way = motion_of(search, search->flow->phi_operands.items[phi->a + i]);
        motion = MAX(motion, way);
    }
    search->open_count--;
    return motion;
}

static enum motion motion_of(struct motion_search *search, uint32_t number)
{
    const struct value *value = &search->flow->values.items[number];
    if (search->steps++ >= MAX_VALUES_FOLLOWED || number == NO_VALUE)
        return MOTION_ERRATIC;
    bool is_computed =
        value->kind == VALUE_UNKNOWN || value->kind == VALUE_PHI || value_operand_count(value);
    if (!is_computed || !loops_dominates(search->loops, search->header,
                                         search->flow->graph->block_of[value->instruction]))
        return MOTION_STILL;
    if (value->kind == VALUE_PHI)
        return motion_of_phi(search, number);
    if (value->kind == VALUE_UNKNOWN || value->kind == VALUE_CALL)
        return MOTION_ERRATIC;
    enum motion first = motion_of(search, value->a);
    if (value->kind != VALUE_OPERATION)
        return value->kind == VALUE_LOAD && first ? MOTION_ERRATIC : first;
    enum motion second = motion_of(search, value->b);
    bool is_linear = value->operation == OPERATION_ADD || value->operation == OPERATION_SUBTRACT ||
                     value->operation == OPERATION_MULTIPLY ||
                     value->operation == OPERATION_SHIFT_LEFT;
    return is_linear || !(first || second) ? MAX(first, second) : MOTION_ERRATIC;
}

bool loops_steps_evenly(const struct loops *loops, const struct dataflow *flow, uint32_t header,
                        uint32_t value)
{
    struct motion_search search = {loops, flow, .header = header};
    return motion_of(&search, value) == MOTION_EVEN;
}
