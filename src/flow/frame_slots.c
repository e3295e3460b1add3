#include "flow/frame_slots.h"

#define MAX_ADDITIONS 16

enum slot_change {
    SLOT_KEPT,
    SLOT_STORED,
    SLOT_LOST,
};

/* A pointer that merges or is realigned has its offset in the frame layout. */
static int32_t offset_of_base(const struct dataflow *flow, const struct value *value)
{
    const struct arch *arch = flow->graph->arch;
    if (value->kind == VALUE_ENTRY)
        return value->constant == arch->sp ? 0 : NO_OFFSET;
    if (value->instruction >= flow->graph->instructions.count)
        return NO_OFFSET;
    struct frame_position before = flow->frame.before[value->instruction];
    if (value->kind == VALUE_PHI && value->constant == arch->sp)
        return before.sp;
    if (value->kind == VALUE_PHI && value->constant == arch->fp)
        return before.fp;
    bool realigns =
        value->kind == VALUE_OPERATION && value->operation == OPERATION_AND &&
        instruction_moves(&flow->graph->instructions.items[value->instruction], arch->sp);
    return realigns ? flow->frame.after[value->instruction].sp : NO_OFFSET;
}

int32_t frame_offset_of_value(const struct dataflow *flow, uint32_t value)
{
    const struct value *values = flow->values.items, *at = &values[value];
    int64_t sum = 0;
    for (unsigned i = 0; i < MAX_ADDITIONS && at->kind == VALUE_OPERATION;
         i++, at = &values[at->a]) {
        const struct value *term = &values[at->b];
        if (term->kind != VALUE_CONSTANT || term->constant != (int32_t)term->constant ||
            (at->operation != OPERATION_ADD && at->operation != OPERATION_SUBTRACT))
            break;
        sum += at->operation == OPERATION_ADD ? term->constant : -term->constant;
    }
    int32_t base = offset_of_base(flow, at);
    sum += base;
    return base != NO_OFFSET && sum == (int32_t)sum ? (int32_t)sum : NO_OFFSET;
}

static bool is_passed_to_call(const struct dataflow *flow, const struct slot_query *query,
                              uint32_t call)
{
    const struct arch *arch = flow->graph->arch;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, call, false);
    for (unsigned i = 0; i < arch->argument_count; i++) {
        int32_t offset = frame_offset_of_value(flow, state[arch->arguments[i]]);
        if (offset != NO_OFFSET && query->object <= offset && offset <= query->offset)
            return true;
    }
    return false;
}

static enum slot_change change_by(const struct dataflow *flow, const struct slot_query *query,
                                  uint32_t index, struct stored_word *word)
{
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    if (instruction->flow == FLOW_CALL && query->offset < flow->frame.callees_end)
        return SLOT_LOST;
    if (instruction->flow == FLOW_CALL)
        return index != query->known_call && is_passed_to_call(flow, query, index) ? SLOT_LOST
                                                                                   : SLOT_KEPT;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        int64_t start = access->op & OP_STORE
                            ? frame_offset_of_value(flow, flow->addresses[index][i])
                            : NO_OFFSET;
        if (start == NO_OFFSET || start >= (int64_t)query->offset + WORD_BYTES ||
            start + access->width <= query->offset)
            continue;
        if (start > query->offset)
            return SLOT_LOST;
        *word = stored_word_find(flow, index, i, (unsigned)(query->offset - start));
        return word->kind ? SLOT_STORED : SLOT_LOST;
    }
    return SLOT_KEPT;
}

/* Goes back from `end` to the start of a block. */
static enum slot_change search_block(const struct dataflow *flow, const struct slot_query *query,
                                     const struct block *block, uint32_t end,
                                     struct reaching_stores *out)
{
    for (uint32_t index = end; index-- > block->first;) {
        struct stored_word word = {0};
        enum slot_change change = change_by(flow, query, index, &word);
        if (change == SLOT_STORED && out->count == MAX_REACHING_STORES)
            return SLOT_LOST;
        if (change == SLOT_STORED)
            out->all[out->count++] = word;
        if (change != SLOT_KEPT)
            return change;
    }
    return SLOT_KEPT;
}

bool reaching_stores_find(const struct dataflow *flow, struct slot_query query,
                          struct reaching_stores *out)
{
    const struct flow_graph *graph = flow->graph;
    *out = (struct reaching_stores){0};
    OWNED_MEMORY bool *is_queued = allocate(graph->blocks.count, sizeof *is_queued);
    OWNED_VEC VEC(uint32_t) queue = {0};
    vec_push(&queue, graph->block_of[query.before]);
    for (size_t next = 0; next < queue.count; next++) {
        const struct block *block = &graph->blocks.items[queue.items[next]];
        enum slot_change change =
            search_block(flow, &query, block, next ? block->end : query.before, out);
        if (change == SLOT_LOST)
            return false;
        out->reaches_entry |= change == SLOT_KEPT && !queue.items[next];
        for (uint32_t i = 0; change == SLOT_KEPT && i < block->edge_count; i++) {
            uint32_t from = block_edges(graph, block)[i].from;
            if (!is_queued[from])
                vec_push(&queue, from);
            is_queued[from] = true;
        }
    }
    return true;
}
