#include "flow/dataflow.h"

#include "flow/call_clobbers.h"
#include "flow/constants.h"

/* Keeps the table of block entries, and the phis made for it, to some tens of megabytes. */
#define MAX_BLOCK_LOCATIONS (1U << 21)

struct builder {
    struct dataflow *flow;
    const struct arch *arch;
    const uint64_t *call_clobbers;
    const bool *calls_descriptor; /* of a thread-local; by instruction */
    uint32_t *state;
    uint32_t index; /* of the current instruction */
};

static uint32_t add_value(struct builder *builder, struct value value)
{
    value.instruction = builder->index;
    vec_push(&builder->flow->values, value);
    return (uint32_t)builder->flow->values.count - 1;
}

static uint32_t unknown(struct builder *builder)
{
    return add_value(builder, (struct value){.kind = VALUE_UNKNOWN});
}

static uint32_t constant(struct builder *builder, int64_t number)
{
    return add_value(builder, (struct value){.kind = VALUE_CONSTANT, .constant = number});
}

static uint32_t operate(struct builder *builder, enum operation operation, uint32_t a, uint32_t b)
{
    return add_value(
        builder, (struct value){.kind = VALUE_OPERATION, .operation = operation, .a = a, .b = b});
}

static uint32_t extended(struct builder *builder, uint32_t a, uint8_t width, bool is_signed)
{
    const struct value *value = &builder->flow->values.items[a];
    bool is_narrow = value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_LOAD;
    if (width >= 8 || (is_narrow && value->width + is_signed <= width))
        return a;
    if (value->kind == VALUE_CONSTANT)
        return constant(builder,
                        (int64_t)extend_bytes((uint64_t)value->constant, width, is_signed));
    return add_value(builder,
                     (struct value){.kind = is_signed ? VALUE_SIGN_EXTENDED : VALUE_ZERO_EXTENDED,
                                    .a = a,
                                    .width = width});
}

static uint32_t plus(struct builder *builder, uint32_t sum, uint32_t term)
{
    return sum == NO_VALUE ? term : operate(builder, OPERATION_ADD, sum, term);
}

static uint32_t address_value(struct builder *builder, const struct address_form *form)
{
    uint32_t sum = form->base == NO_REGISTER ? NO_VALUE : builder->state[form->base];
    if (form->index != NO_REGISTER) {
        uint32_t index = builder->state[form->index];
        if (form->index_extension != INDEX_WHOLE)
            index = extended(builder, index, 4, form->index_extension == INDEX_SIGNED_32);
        if (form->scale > 1)
            index = operate(builder, OPERATION_MULTIPLY, index, constant(builder, form->scale));
        sum = plus(builder, sum, index);
    }
    if (form->is_in_image)
        sum = add_value(builder,
                        (struct value){.kind = VALUE_IN_IMAGE, .constant = form->displacement});
    else if (form->displacement || sum == NO_VALUE)
        sum = plus(builder, sum, constant(builder, form->displacement));
    if (form->is_32_bit)
        sum = extended(builder, sum, 4, false);
    if (form->has_hidden_part) {
        uint32_t hidden = extended(builder, unknown(builder), 4, true);
        uint32_t scale = constant(builder, MAX(form->scale, 1));
        sum = plus(builder, sum, operate(builder, OPERATION_MULTIPLY, hidden, scale));
    }
    if (form->is_thread_relative)
        sum = plus(builder, sum, add_value(builder, (struct value){.kind = VALUE_THREAD_POINTER}));
    return sum;
}

static int32_t slot_offset(const struct builder *builder, const struct memory_operand *access)
{
    if (access->at.index != NO_REGISTER || access->at.has_hidden_part)
        return NO_OFFSET;
    return frame_offset_of(builder->arch, builder->flow->frame.before[builder->index], &access->at);
}

static uint32_t loaded_value(struct builder *builder, const struct instruction *instruction,
                             const struct operand *operand)
{
    const struct dataflow *flow = builder->flow;
    struct memory_operand part = access_part(instruction->accesses[operand->access],
                                             (uint64_t)operand->constant, operand->width);
    int32_t offset = slot_offset(builder, &part);
    for (size_t i = 0; offset != NO_OFFSET && i < flow->frame.slots.count; i++) {
        const struct slot *slot = &flow->frame.slots.items[i];
        if (slot->offset == offset && slot->width == part.width)
            return builder->state[flow->first_slot_location + i];
    }
    uint32_t address = flow->addresses[builder->index][operand->access];
    if (operand->constant)
        address = plus(builder, address, constant(builder, operand->constant));
    return add_value(builder, (struct value){.kind = VALUE_LOAD,
                                             .a = address,
                                             .b = builder->state[flow->memory_location],
                                             .width = operand->width});
}

static uint32_t register_value(struct builder *builder, const struct operand *operand, uint8_t reg)
{
    return extended(builder, builder->state[reg], operand->width, operand->is_signed);
}

static uint32_t operand_value(struct builder *builder, const struct instruction *instruction,
                              const struct operand *operand)
{
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return register_value(builder, operand, operand->reg);
    case OPERAND_OPERATION:
    case OPERAND_PRODUCT: {
        uint32_t a = register_value(builder, operand, operand->reg);
        if (operand->kind == OPERAND_OPERATION)
            return operate(builder, operand->operation, a, constant(builder, operand->constant));
        return operate(builder, OPERATION_MULTIPLY, a,
                       register_value(builder, operand, (uint8_t)operand->constant));
    }
    case OPERAND_LOADED:
        return extended(builder, loaded_value(builder, instruction, operand), operand->width,
                        operand->is_signed);
    case OPERAND_ADDRESS:
        return address_value(builder, &instruction->accesses[operand->access].at);
    case OPERAND_THREAD_POINTER:
        return add_value(builder, (struct value){.kind = VALUE_THREAD_POINTER});
    default:
        return constant(builder, operand->constant);
    }
}

static uint32_t effect_value(struct builder *builder, const struct instruction *instruction,
                             const struct effect *effect)
{
    uint32_t value = operand_value(builder, instruction, &effect->a);
    if (effect->operation != OPERATION_COPY)
        value = operate(builder, effect->operation, value,
                        operand_value(builder, instruction, &effect->b));
    return extended(builder, value, effect->width, false);
}

/* Takes effect when the instruction ends. */
static void assign(struct builder *builder, uint32_t location, uint32_t value)
{
    vec_push(&builder->flow->assignments, (struct assignment){location, value});
}

/* The value that an instruction stores at the start of a slot, if it fills it; else NO_VALUE. */
static uint32_t value_for_slot(const struct builder *builder, const struct instruction *instruction,
                               const uint32_t *results, const struct slot *slot)
{
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        struct memory_operand part;
        if (effect_store(instruction, &instruction->effects[i], &part) &&
            slot_offset(builder, &part) == slot->offset && slot->width <= part.width)
            return results[i];
    }
    return NO_VALUE;
}

/* `results` has the value of each effect. */
static void store(struct builder *builder, const struct instruction *instruction,
                  const struct memory_operand *access, const uint32_t *results)
{
    const struct dataflow *flow = builder->flow;
    int32_t offset = slot_offset(builder, access);
    assign(builder, flow->memory_location, unknown(builder));
    for (uint32_t i = 0; offset != NO_OFFSET && i < flow->frame.slots.count; i++) {
        const struct slot *slot = &flow->frame.slots.items[i];
        if (slot->offset >= offset + access->width || offset >= slot->offset + slot->width)
            continue;
        uint32_t value = value_for_slot(builder, instruction, results, slot);
        assign(builder, flow->first_slot_location + i, value ? value : unknown(builder));
    }
}

static void clobber(struct builder *builder, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        assign(builder, (uint32_t)__builtin_ctzll(registers), unknown(builder));
}

static void add_call(struct builder *builder, const struct instruction *call)
{
    const struct arch *arch = builder->arch;
    /* It takes its argument in the result register, and changes no other. */
    if (builder->calls_descriptor[builder->index]) {
        struct value distance = {.kind = VALUE_CALL, .a = builder->state[arch->result]};
        clobber(builder, REGISTER_BIT(arch->link));
        assign(builder, arch->result, add_value(builder, distance));
        return;
    }
    uint64_t clobbers = builder->call_clobbers
                            ? builder->call_clobbers[builder->index]
                            : call_clobbers_allowed(arch, builder->flow->graph->binary, call);
    clobber(builder, clobbers & ~REGISTER_BIT(arch->result));
    assign(builder, builder->flow->memory_location, unknown(builder));
    if (!(clobbers & REGISTER_BIT(arch->result)))
        return;
    assign(builder, arch->result,
           add_value(builder,
                     (struct value){.kind = VALUE_CALL, .a = builder->state[arch->arguments[0]]}));
}

static void add_data_effects(struct builder *builder, const struct instruction *instruction)
{
    uint32_t results[MAX_EFFECTS] = {0};
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->target != TARGET_FLAGS)
            results[i] = effect_value(builder, instruction, effect);
        if (effect->target < TARGET_FLAGS)
            assign(builder, effect->target, results[i]);
    }
    for (unsigned i = 0; i < instruction->access_count; i++) {
        if (instruction->accesses[i].op & OP_STORE)
            store(builder, instruction, &instruction->accesses[i], results);
    }
    clobber(builder, instruction->clobbers);
}

static void apply_assignments(const struct dataflow *flow, uint32_t first, uint32_t end,
                              uint32_t *state)
{
    if (first == end)
        return;
    for (uint32_t i = first ? flow->assignment_ends[first - 1] : 0;
         i < flow->assignment_ends[end - 1]; i++)
        state[flow->assignments.items[i].location] = flow->assignments.items[i].value;
}

static void add_instruction(struct builder *builder, const struct instruction *instruction)
{
    struct dataflow *flow = builder->flow;
    for (unsigned i = 0; i < instruction->access_count; i++)
        flow->addresses[builder->index][i] = address_value(builder, &instruction->accesses[i].at);
    if (instruction->flow == FLOW_CALL)
        add_call(builder, instruction);
    else
        add_data_effects(builder, instruction);
    flow->assignment_ends[builder->index] = (uint32_t)flow->assignments.count;
    apply_assignments(flow, builder->index, builder->index + 1, builder->state);
}

static bool is_tracked(const struct builder *builder, uint32_t location)
{
    return location >= builder->flow->memory_location ||
           builder->arch->general_registers & REGISTER_BIT(location);
}

/* Edges are sorted by where they come from. */
static bool follows_all_predecessors(const struct flow_graph *graph, uint32_t number)
{
    const struct block *block = &graph->blocks.items[number];
    return !block->is_entry && block_edges(graph, block)[block->edge_count - 1].from < number;
}

/* What every predecessor of a block has left in a location; or NOT_FOUND. */
static uint32_t agreed_value(const struct dataflow *flow, const struct block *block,
                             const uint32_t *exits, uint32_t location)
{
    const struct edge *edges = block_edges(flow->graph, block);
    uint32_t value = exits[(size_t)edges[0].from * flow->location_count + location];
    for (uint32_t i = 1; i < block->edge_count; i++) {
        if (exits[(size_t)edges[i].from * flow->location_count + location] != value)
            return NOT_FOUND;
    }
    return value;
}

/* With a predecessor still to come, every location gets a phi. Trivial ones go later. */
static void enter_block(struct builder *builder, uint32_t number, const uint32_t *exits)
{
    const struct dataflow *flow = builder->flow;
    const struct block *block = &flow->graph->blocks.items[number];
    bool knows_predecessors = follows_all_predecessors(flow->graph, number);
    builder->index = block->first;
    for (uint32_t location = 0; location < flow->location_count; location++) {
        uint32_t agreed =
            knows_predecessors ? agreed_value(flow, block, exits, location) : NOT_FOUND;
        struct value value = {.kind = VALUE_PHI, .constant = location, .b = number};
        if (!block->edge_count)
            value =
                (struct value){.kind = number ? VALUE_UNKNOWN : VALUE_ENTRY, .constant = location};
        if (agreed != NOT_FOUND)
            builder->state[location] = agreed;
        else if (is_tracked(builder, location))
            builder->state[location] = add_value(builder, value);
    }
}

struct simplifier {
    struct dataflow *flow;
    const uint32_t *exits;
    uint32_t *replacement; /* by value; itself if it stays */
};

static uint32_t representative(const struct simplifier *simplifier, uint32_t value)
{
    uint32_t *replacement = simplifier->replacement;
    while (replacement[value] != value)
        value = replacement[value] = replacement[replacement[value]];
    return value;
}

static uint32_t incoming(const struct simplifier *simplifier, const struct value *phi,
                         uint32_t edge)
{
    const struct flow_graph *graph = simplifier->flow->graph;
    size_t from = block_edges(graph, &graph->blocks.items[phi->b])[edge].from;
    return representative(
        simplifier,
        simplifier->exits[from * simplifier->flow->location_count + (size_t)phi->constant]);
}

/* The one value besides itself that reaches a phi, or the phi if there are several. */
static uint32_t only_operand(const struct simplifier *simplifier, uint32_t number)
{
    struct value *phi = &simplifier->flow->values.items[number];
    const struct block *block = &simplifier->flow->graph->blocks.items[phi->b];
    uint32_t only = number;
    for (uint32_t edge = 0; edge < block->edge_count; edge++) {
        uint32_t operand = incoming(simplifier, phi, edge);
        if (operand == number || operand == only)
            continue;
        if (only != number || block->is_entry)
            return number;
        only = operand;
    }
    /* A loop back to where the function is entered left this location alone. */
    if (block->is_entry)
        *phi =
            (struct value){.kind = phi->b ? VALUE_UNKNOWN : VALUE_ENTRY, .constant = phi->constant};
    return only;
}

static void remove_trivial_phis(const struct simplifier *simplifier)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = 0; i < simplifier->flow->values.count; i++) {
            if (simplifier->flow->values.items[i].kind != VALUE_PHI ||
                simplifier->replacement[i] != i)
                continue;
            simplifier->replacement[i] = only_operand(simplifier, i);
            has_changed |= simplifier->replacement[i] != i;
        }
    }
}

static void list_operands(const struct simplifier *simplifier, struct value *phi)
{
    struct dataflow *flow = simplifier->flow;
    const struct block *block = &flow->graph->blocks.items[phi->b];
    uint32_t first = (uint32_t)flow->phi_operands.count;
    if (block->is_entry)
        vec_push(&flow->phi_operands, NO_VALUE);
    for (uint32_t edge = 0; edge < block->edge_count; edge++) {
        uint32_t operand = incoming(simplifier, phi, edge);
        if (flow->phi_operands.count == first || *vec_last(&flow->phi_operands) != operand)
            vec_push(&flow->phi_operands, operand);
    }
    phi->a = first;
    phi->b = (uint32_t)flow->phi_operands.count - first;
}

/* Closes the gaps that the removed phis left. Returns the new number of each old value. */
static uint32_t *compact(const struct simplifier *simplifier)
{
    struct dataflow *flow = simplifier->flow;
    size_t old_count = flow->values.count;
    uint32_t *numbers = allocate(old_count, sizeof *numbers), kept = 0;
    for (uint32_t i = 0; i < old_count; i++) {
        if (simplifier->replacement[i] != i)
            continue;
        if (flow->values.items[i].kind == VALUE_PHI)
            list_operands(simplifier, &flow->values.items[i]);
        flow->values.items[kept] = flow->values.items[i];
        numbers[i] = kept++;
    }
    for (uint32_t i = 0; i < old_count; i++)
        numbers[i] = numbers[representative(simplifier, i)];
    flow->values.items = reallocate(flow->values.items, kept, sizeof(struct value));
    flow->values.count = flow->values.capacity = kept;
    return numbers;
}

static void renumber(uint32_t *values, size_t count, const uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++)
        values[i] = numbers[values[i]];
}

/* On entry each phi has its location in `constant` and its block in `b`. Replaces those that have
 * only one operand, and lists the operands of the rest. `exits` is by block, then location. */
static void simplify_phis(struct dataflow *flow, const uint32_t *exits)
{
    OWNED_MEMORY uint32_t *replacement = allocate(flow->values.count, sizeof *replacement);
    for (uint32_t i = 0; i < flow->values.count; i++)
        replacement[i] = i;
    struct simplifier simplifier = {flow, exits, replacement};
    remove_trivial_phis(&simplifier);

    OWNED_MEMORY uint32_t *numbers = compact(&simplifier);
    VEC_FOR(value, &flow->values) {
        if (value->kind != VALUE_PHI) {
            value->a = numbers[value->a];
            value->b = numbers[value->b];
        }
    }
    VEC_FOR(assignment, &flow->assignments)
        assignment->value = numbers[assignment->value];
    for (size_t i = 0; i < flow->graph->instructions.count; i++)
        renumber(flow->addresses[i], COUNT_OF(flow->addresses[i]), numbers);
    renumber(flow->phi_operands.items, flow->phi_operands.count, numbers);
    renumber(flow->block_entries, flow->graph->blocks.count * flow->location_count, numbers);
}

static void build(struct dataflow *flow, const struct flow_graph *graph,
                  const uint64_t *call_clobbers, const bool *calls_descriptor)
{
    *flow = (struct dataflow){.graph = graph,
                              .memory_location = graph->arch->register_count,
                              .first_slot_location = graph->arch->register_count + 1U};
    frame_layout_build(&flow->frame, graph);
    flow->frame.slots.count =
        MIN(flow->frame.slots.count, MAX_BLOCK_LOCATIONS / (graph->blocks.count + 1));
    size_t locations = flow->location_count =
        flow->first_slot_location + (uint32_t)flow->frame.slots.count;
    flow->addresses = allocate(graph->instructions.count, sizeof *flow->addresses);
    flow->assignment_ends = allocate(graph->instructions.count, sizeof *flow->assignment_ends);
    flow->block_entries = allocate(graph->blocks.count * locations, sizeof(uint32_t));
    OWNED_MEMORY uint32_t *exits = allocate(graph->blocks.count * locations, sizeof(uint32_t));

    struct builder builder = {flow, graph->arch, call_clobbers,
                              .calls_descriptor = calls_descriptor};
    unknown(&builder); /* NO_VALUE */
    for (uint32_t number = 0; number < graph->blocks.count; number++) {
        const struct block *block = &graph->blocks.items[number];
        builder.state = exits + number * locations;
        enter_block(&builder, number, exits);
        memcpy(flow->block_entries + number * locations, builder.state,
               locations * sizeof(uint32_t));
        for (; builder.index < block->end; builder.index++)
            add_instruction(&builder, &graph->instructions.items[builder.index]);
    }
    simplify_phis(flow, exits);
    /* Elsewhere an address plus a constant stays a sum, which shows the object that it is in. */
    if (graph->arch->has_anchors)
        constants_fold(flow);
}

static bool is_tls_descriptor(const struct flow_graph *graph, int64_t address)
{
    const struct relocation *relocation =
        graph->binary ? relocations_at(binary_relocations(graph->binary), (uint64_t)address) : NULL;
    return relocation && relocation->kind == RELOCATION_TLS_DESCRIPTOR;
}

/* With anchors no one instruction has a descriptor's address, so its use must do: the result is
 * added to the thread pointer. */
static bool may_call_tls_descriptor(const struct flow_graph *graph)
{
    VEC_FOR(instruction, &graph->instructions) {
        const struct address_form *form = &instruction->accesses[0].at;
        if (graph->arch->has_anchors
                ? instruction->effects[0].a.kind == OPERAND_THREAD_POINTER
                : form->is_in_image && is_tls_descriptor(graph, form->displacement))
            return true;
    }
    return false;
}

/* Returns whether any call turned out not to have a descriptor for its argument. */
static bool drop_other_calls(const struct dataflow *flow, bool *calls_descriptor)
{
    bool has_dropped = false;
    VEC_FOR(value, &flow->values) {
        if (value->kind != VALUE_CALL || !calls_descriptor[value->instruction])
            continue;
        const struct value *argument = &flow->values.items[value->a];
        if (argument->kind != VALUE_IN_IMAGE ||
            !is_tls_descriptor(flow->graph, argument->constant)) {
            calls_descriptor[value->instruction] = false;
            has_dropped = true;
        }
    }
    return has_dropped;
}

/* Only the dataflow tells the call of a TLS descriptor from another indirect one, and it depends on
 * which registers those calls change. So all are taken for such calls until shown not to be. */
void dataflow_build(struct dataflow *flow, const struct flow_graph *graph,
                    const uint64_t *call_clobbers)
{
    OWNED_MEMORY bool *calls_descriptor = allocate(graph->instructions.count, sizeof(bool));
    bool has_descriptors = may_call_tls_descriptor(graph);
    for (size_t i = 0; has_descriptors && i < graph->instructions.count; i++) {
        const struct instruction *call = &graph->instructions.items[i];
        calls_descriptor[i] = call->flow == FLOW_CALL && !call->target;
    }
    build(flow, graph, call_clobbers, calls_descriptor);
    while (has_descriptors && drop_other_calls(flow, calls_descriptor)) {
        dataflow_clear(flow);
        build(flow, graph, call_clobbers, calls_descriptor);
    }
}

void dataflow_clear(struct dataflow *flow)
{
    frame_layout_clear(&flow->frame);
    vec_clear(&flow->values);
    vec_clear(&flow->phi_operands);
    vec_clear(&flow->assignments);
    free(TAKE(flow->addresses));
    free(TAKE(flow->block_entries));
    free(TAKE(flow->assignment_ends));
}

uint32_t *dataflow_state(const struct dataflow *flow, uint32_t instruction, bool is_after)
{
    size_t number = flow->graph->block_of[instruction];
    uint32_t *state = duplicate(flow->block_entries + number * flow->location_count,
                                flow->location_count * sizeof *state);
    apply_assignments(flow, flow->graph->blocks.items[number].first, instruction + is_after, state);
    return state;
}

void dataflow_step(const struct dataflow *flow, uint32_t instruction, uint32_t *state)
{
    apply_assignments(flow, instruction, instruction + 1, state);
}

uint32_t dataflow_stored_value(const struct effect *effect, const uint32_t *state)
{
    bool copies_register = effect->target == TARGET_MEMORY && effect->operation == OPERATION_COPY &&
                           effect->a.kind == OPERAND_REGISTER && effect->width == WORD_BYTES;
    return copies_register ? state[effect->a.reg] : NO_VALUE;
}

unsigned value_operand_count(const struct value *value)
{
    switch (value->kind) {
    case VALUE_OPERATION:
        return 2;
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED:
    case VALUE_LOAD:
    case VALUE_CALL:
        return 1;
    default:
        return 0;
    }
}
