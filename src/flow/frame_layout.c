#include "flow/frame_layout.h"

#define MAX_SLOTS 128

struct walk {
    struct frame_position at;
    int32_t saved_fp; /* where the caller's frame pointer was saved */
    bool is_reached;
    /* A frame too large for one instruction to make goes through another register. */
    struct scratch {
        enum {
            HOLDS_NOTHING,
            HOLDS_CONSTANT,
            HOLDS_OFFSET
        } kind;
        uint8_t reg;
        int64_t value;
    } scratch;
};

static int32_t moved(int32_t offset, int64_t distance)
{
    if (offset == NO_OFFSET || distance < INT32_MIN || distance > INT32_MAX)
        return NO_OFFSET;
    int64_t sum = offset + distance;
    return sum > INT32_MIN && sum < REALIGNMENT_GAP ? (int32_t)sum : NO_OFFSET;
}

static int32_t register_offset(const struct arch *arch, struct frame_position position, uint8_t reg)
{
    if (reg == arch->sp)
        return position.sp;
    return reg == arch->fp ? position.fp : NO_OFFSET;
}

int32_t frame_offset_of(const struct arch *arch, struct frame_position position,
                        const struct address_form *form)
{
    if (form->is_thread_relative || form->is_32_bit)
        return NO_OFFSET;
    return moved(register_offset(arch, position, form->base), form->displacement);
}

static bool is_reachable_from(int32_t pointer, int32_t offset)
{
    return pointer != NO_OFFSET && llabs((int64_t)offset - pointer) < REALIGNMENT_GAP / 2;
}

bool frame_address_of(const struct arch *arch, struct frame_position position, int32_t offset,
                      struct address_form *form)
{
    /* The frame pointer is the safer: alloca moves the other. */
    bool uses_fp = is_reachable_from(position.fp, offset);
    *form = (struct address_form){.displacement =
                                      (int64_t)offset - (uses_fp ? position.fp : position.sp),
                                  .base = uses_fp ? arch->fp : arch->sp,
                                  .index = NO_REGISTER};
    return uses_fp || is_reachable_from(position.sp, offset);
}

static int32_t effect_offset(const struct arch *arch, struct frame_position position,
                             const struct instruction *instruction, const struct effect *effect)
{
    const struct address_form *form = &instruction->accesses[effect->a.access].at;
    if (effect->a.kind == OPERAND_ADDRESS)
        return form->index == NO_REGISTER ? frame_offset_of(arch, position, form) : NO_OFFSET;
    if (effect->a.kind != OPERAND_REGISTER)
        return NO_OFFSET;
    int32_t from = register_offset(arch, position, effect->a.reg);
    if (effect->operation == OPERATION_COPY)
        return from;
    if (effect->b.kind != OPERAND_CONSTANT)
        return NO_OFFSET;
    if (effect->operation == OPERATION_ADD)
        return moved(from, effect->b.constant);
    if (effect->operation == OPERATION_SUBTRACT)
        return moved(from, -effect->b.constant);
    return effect->operation == OPERATION_AND ? moved(from, -REALIGNMENT_GAP) : NO_OFFSET;
}

static bool copies_register(const struct effect *effect, uint8_t reg)
{
    return effect->operation == OPERATION_COPY && effect->a.kind == OPERAND_REGISTER &&
           effect->a.reg == reg;
}

static int32_t return_address_after(const struct arch *arch, const struct instruction *instruction,
                                    struct frame_position before)
{
    if (arch->link == NO_REGISTER)
        return before.return_address;
    bool is_in_link = before.return_address == IN_LINK_REGISTER;
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        struct memory_operand slot;
        if (is_in_link && copies_register(effect, arch->link) &&
            effect_store(instruction, effect, &slot) &&
            frame_offset_of(arch, before, &slot.at) != NO_OFFSET)
            return frame_offset_of(arch, before, &slot.at);
        if (effect->target == arch->link && effect_load(instruction, effect, &slot) &&
            before.return_address != NO_OFFSET &&
            frame_offset_of(arch, before, &slot.at) == before.return_address)
            return IN_LINK_REGISTER;
    }
    bool writes_link = instruction->flow == FLOW_CALL ||
                       instruction_written_registers(instruction) & REGISTER_BIT(arch->link);
    return is_in_link && writes_link ? NO_OFFSET : before.return_address;
}

/* A prologue pushes the frame pointer, or stores it just below the return address. Any other store
 * of that register is a spill. */
static void note_fp_store(const struct arch *arch, struct frame_position before,
                          const struct address_form *to, struct walk *walk)
{
    int32_t offset = frame_offset_of(arch, before, to);
    bool is_frame_record = offset != NO_OFFSET && offset + WORD_BYTES == walk->at.return_address;
    if (before.fp == NO_OFFSET && (to->displacement < 0 || is_frame_record))
        walk->saved_fp = offset;
}

/* For an effect on the stack pointer: puts in what the scratch register is known to hold. */
static int32_t new_stack_offset(const struct arch *arch, struct frame_position position,
                                const struct instruction *instruction, struct effect effect,
                                struct scratch scratch)
{
    if (scratch.kind == HOLDS_CONSTANT && effect.b.kind == OPERAND_REGISTER &&
        effect.b.reg == scratch.reg) {
        effect.b = (struct operand){scratch.value, OPERAND_CONSTANT, .width = WORD_BYTES};
    } else if (scratch.kind == HOLDS_OFFSET && effect.a.kind == OPERAND_REGISTER &&
               effect.a.reg == scratch.reg) {
        effect.a.reg = arch->sp;
        position.sp = (int32_t)scratch.value;
    }
    return effect_offset(arch, position, instruction, &effect);
}

static struct scratch scratch_after(const struct arch *arch, const struct instruction *instruction,
                                    struct frame_position before, struct scratch scratch)
{
    const struct effect *effect = &instruction->effects[0];
    bool is_copy = instruction->effect_count && effect->operation == OPERATION_COPY &&
                   effect->target < TARGET_FLAGS && effect->width == WORD_BYTES;
    int32_t offset = is_copy ? effect_offset(arch, before, instruction, effect) : NO_OFFSET;
    if (is_copy && effect->a.kind == OPERAND_CONSTANT && effect->a.constant != INT64_MIN)
        return (struct scratch){HOLDS_CONSTANT, effect->target, effect->a.constant};
    if (offset != NO_OFFSET && effect->target != arch->sp && effect->target != arch->fp)
        return (struct scratch){HOLDS_OFFSET, effect->target, offset};
    bool is_lost = instruction->flow == FLOW_CALL ||
                   instruction_written_registers(instruction) & REGISTER_BIT(scratch.reg);
    return is_lost ? (struct scratch){0} : scratch;
}

static void step(const struct arch *arch, const struct instruction *instruction, struct walk *walk)
{
    struct frame_position before = walk->at;
    walk->at.return_address = return_address_after(arch, instruction, before);
    if (instruction->clobbers & REGISTER_BIT(arch->sp))
        walk->at.sp = NO_OFFSET;
    if (instruction->clobbers & REGISTER_BIT(arch->fp))
        walk->at.fp = NO_OFFSET;
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        int32_t offset = effect_offset(arch, before, instruction, effect);
        struct memory_operand stored;
        if (effect->target == arch->sp)
            walk->at.sp = new_stack_offset(arch, before, instruction, *effect, walk->scratch);
        else if (effect->target == arch->fp)
            walk->at.fp = offset == walk->saved_fp ? offset : NO_OFFSET;
        else if (copies_register(effect, arch->fp) && effect_store(instruction, effect, &stored))
            note_fp_store(arch, before, &stored.at, walk);
    }
    walk->scratch = scratch_after(arch, instruction, before, walk->scratch);
}

static void walk_block(struct frame_layout *layout, const struct flow_graph *graph,
                       const struct block *block, struct walk *walk)
{
    walk->scratch.kind = HOLDS_NOTHING; /* other paths may have left another value */
    for (uint32_t i = block->first; i < block->end; i++) {
        layout->before[i] = walk->at;
        step(graph->arch, &graph->instructions.items[i], walk);
        layout->after[i] = walk->at;
    }
}

/* Compilers keep the stack the same on every path to a block, so any one path will do. A path
 * through a call comes last: the call may never return. */
static bool reach_blocks(struct frame_layout *layout, const struct flow_graph *graph,
                         struct walk *exits, bool through_calls)
{
    bool has_progressed = false;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        const struct block *block = &graph->blocks.items[i];
        for (uint32_t j = 0; j < block->edge_count && !exits[i].is_reached; j++) {
            const struct edge *edge = &block_edges(graph, block)[j];
            bool is_call =
                !edge->is_taken && graph->instructions.items[block->first - 1].flow == FLOW_CALL;
            if (!exits[edge->from].is_reached || (is_call && !through_calls))
                continue;
            exits[i] = exits[edge->from];
            walk_block(layout, graph, block, &exits[i]);
            has_progressed = true;
            through_calls = false;
        }
    }
    return has_progressed;
}

static void find_positions(struct frame_layout *layout, const struct flow_graph *graph)
{
    for (size_t i = 0; i < graph->instructions.count; i++)
        layout->before[i] = layout->after[i] =
            (struct frame_position){NO_OFFSET, NO_OFFSET, NO_OFFSET};
    OWNED_MEMORY struct walk *exits = allocate(graph->blocks.count, sizeof *exits);
    exits[0] = (struct walk){frame_position_at_entry(graph->arch), NO_OFFSET, .is_reached = true};
    walk_block(layout, graph, &graph->blocks.items[0], &exits[0]);
    while (reach_blocks(layout, graph, exits, false) || reach_blocks(layout, graph, exits, true))
        continue;
}

/* The lowest offset whose address the instruction lets out, or INT32_MAX. An object's size is not
 * known, so everything above that offset may belong to it. */
static int32_t escaping_offset(const struct arch *arch, const struct instruction *instruction,
                               struct frame_position before, struct frame_position after)
{
    int32_t offset = NO_OFFSET;
    const struct address_form *form = &instruction->accesses[0].at;
    uint8_t target = instruction->effects[0].target;
    bool keeps_frame = instruction->effect_count &&
                       (target == arch->sp || (target == arch->fp && after.fp != NO_OFFSET));
    bool takes_address =
        instruction->effect_count && instruction->effects[0].a.kind == OPERAND_ADDRESS;
    if (keeps_frame || target == TARGET_FLAGS)
        return INT32_MAX;
    if (takes_address || (instruction->access_count && form->index != NO_REGISTER))
        offset = frame_offset_of(arch, before, form);
    else if (instruction->reads & REGISTER_BIT(arch->sp))
        offset = before.sp;
    else if (before.fp != NO_OFFSET && instruction->reads & REGISTER_BIT(arch->fp))
        offset = INT32_MIN + 1;
    /* Go checks its stack's limit with an address below the frame. */
    bool is_below_frame = arch->is_go && takes_address && offset < before.sp;
    return offset == NO_OFFSET || is_below_frame ? INT32_MAX : offset;
}

static int by_offset(const void *left, const void *right)
{
    const struct slot *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->width, b->width);
}

static int32_t callees_end_of(const struct frame_layout *layout, const struct flow_graph *graph)
{
    int32_t end = NO_OFFSET;
    for (size_t i = 0; graph->arch->is_go && i < graph->instructions.count; i++) {
        const struct instruction *call = &graph->instructions.items[i];
        const struct go_function *callee =
            call->flow == FLOW_CALL ? binary_go_function(graph->binary, call->target) : NULL;
        int32_t own = callee && callee->argument_bytes
                          ? moved(layout->before[i].sp, callee->argument_bytes)
                          : NO_OFFSET;
        end = MAX(end, own);
    }
    return end;
}

static void find_slots(struct frame_layout *layout, const struct flow_graph *graph)
{
    int32_t escaped = INT32_MAX;
    for (size_t i = 0; i < graph->instructions.count; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        int32_t lowest =
            escaping_offset(graph->arch, instruction, layout->before[i], layout->after[i]);
        escaped = MIN(escaped, lowest);
        for (unsigned j = 0; j < instruction->effect_count; j++) {
            struct memory_operand load;
            int32_t offset = effect_load(instruction, &instruction->effects[j], &load)
                                 ? frame_offset_of(graph->arch, layout->before[i], &load.at)
                                 : NO_OFFSET;
            if (offset != NO_OFFSET)
                vec_push(&layout->slots, (struct slot){offset, (uint8_t)load.width});
        }
    }
    vec_sort(&layout->slots, by_offset);
    size_t kept = 0;
    VEC_FOR(slot, &layout->slots) {
        bool is_repeat = kept && by_offset(slot, &layout->slots.items[kept - 1]) == 0;
        if (!is_repeat && slot->offset >= layout->callees_end &&
            slot->offset + slot->width <= escaped && kept < MAX_SLOTS)
            layout->slots.items[kept++] = *slot;
    }
    layout->slots.count = kept;
}

void frame_layout_build(struct frame_layout *layout, const struct flow_graph *graph)
{
    *layout =
        (struct frame_layout){.before = allocate(graph->instructions.count, sizeof *layout->before),
                              .after = allocate(graph->instructions.count, sizeof *layout->after)};
    if (!graph->instructions.count)
        return;
    find_positions(layout, graph);
    layout->callees_end = callees_end_of(layout, graph);
    find_slots(layout, graph);
}

void frame_layout_clear(struct frame_layout *layout)
{
    free(TAKE(layout->before));
    free(TAKE(layout->after));
    vec_clear(&layout->slots);
}
