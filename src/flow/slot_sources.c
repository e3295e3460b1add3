#include "flow/slot_sources.h"

#include "base/table.h"

struct stored_slot {
    int64_t key;    /* its offset in the frame */
    uint32_t value; /* NO_VALUE if it is stored to more than once */
};

static int32_t slot_of(const struct dataflow *flow, uint32_t index,
                       const struct memory_operand *access)
{
    if (access->at.index != NO_REGISTER)
        return NO_OFFSET;
    return frame_offset_of(flow->graph->arch, flow->frame.before[index], &access->at);
}

static void add_stores(struct table *slots, const struct dataflow *flow, const struct block *block)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &flow->graph->instructions.items[i];
        for (unsigned j = 0; j < instruction->effect_count; j++) {
            const struct effect *effect = &instruction->effects[j];
            struct memory_operand part;
            int64_t key =
                effect_store(instruction, effect, &part) ? slot_of(flow, i, &part) : NO_OFFSET;
            if (key == NO_OFFSET)
                continue;
            bool is_new = false;
            struct stored_slot *slot = table_insert(slots, &key, &is_new);
            slot->value = is_new && part.width == sizeof(uint64_t)
                              ? dataflow_stored_value(effect, state)
                              : NO_VALUE;
        }
        dataflow_step(flow, i, state);
    }
}

uint32_t *slot_sources_find(const struct dataflow *flow)
{
    struct table slots = TABLE_OF(struct stored_slot);
    VEC_FOR(block, &flow->graph->blocks) {
        if (block->first < block->end)
            add_stores(&slots, flow, block);
    }
    uint32_t *sources = allocate(flow->values.count, sizeof *sources);
    for (size_t i = 0; i < flow->values.count; i++) {
        const struct value *load = &flow->values.items[i];
        if (load->kind != VALUE_LOAD || load->width != sizeof(uint64_t))
            continue;
        const struct instruction *instruction = &flow->graph->instructions.items[load->instruction];
        if (instruction->access_count != 1 || instruction->accesses[0].width != load->width)
            continue;
        int64_t key = slot_of(flow, load->instruction, &instruction->accesses[0]);
        const struct stored_slot *slot = table_find(&slots, &key);
        sources[i] = slot ? slot->value : NO_VALUE;
    }
    table_clear(&slots);
    return sources;
}
