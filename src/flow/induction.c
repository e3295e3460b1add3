#include "flow/induction.h"

#include "base/table.h"

#define MAX_EXPRESSION_DEPTH 10
#define MAX_PATHS 8
#define MAX_VALUES_FOLLOWED 256
/* A narrower counter wraps too soon to be of use. */
#define LEAST_COUNTER_BYTES 4
/* So does one with longer steps, such as a random number generator has. */
#define LONGEST_STEP (1 << 28)

struct loop {
    const struct dataflow *flow;
    const struct loops *loops;
    uint32_t header;
};

static const struct value *value_at(const struct loop *loop, uint32_t number)
{
    return &loop->flow->values.items[number];
}

static uint32_t block_of_value(const struct loop *loop, uint32_t number)
{
    return loop->flow->graph->block_of[value_at(loop, number)->instruction];
}

static bool is_inside(const struct loop *loop, uint32_t number)
{
    return number != NO_VALUE && value_at(loop, number)->kind != VALUE_ENTRY &&
           loops_contains(loop->loops, loop->header, block_of_value(loop, number));
}

static bool is_header_phi(const struct loop *loop, uint32_t number)
{
    return value_at(loop, number)->kind == VALUE_PHI &&
           block_of_value(loop, number) == loop->header;
}

static bool has_outside_operand(const struct loop *loop, const struct value *phi)
{
    for (uint32_t i = 0; i < phi->b; i++) {
        if (!is_inside(loop, loop->flow->phi_operands.items[phi->a + i]))
            return true;
    }
    return false;
}

/** factor * variable + rest, where the rest is invariant. */
struct linear {
    bool is_valid, is_rest_constant;
    uint64_t factor, rest;
};

static bool is_constant(struct linear term)
{
    return !term.factor && term.is_rest_constant;
}

static struct linear combine(enum operation operation, struct linear a, struct linear b)
{
    bool is_known = a.is_rest_constant && b.is_rest_constant;
    if (!a.is_valid || !b.is_valid)
        return (struct linear){0};
    if (operation == OPERATION_ADD)
        return (struct linear){true, is_known, a.factor + b.factor, a.rest + b.rest};
    if (operation == OPERATION_SUBTRACT)
        return (struct linear){true, is_known, a.factor - b.factor, a.rest - b.rest};
    if (operation == OPERATION_MULTIPLY && is_constant(b))
        return (struct linear){true, is_known, a.factor * b.rest, a.rest * b.rest};
    if (operation == OPERATION_SHIFT_LEFT && is_constant(b))
        return (struct linear){true, is_known, a.factor << (b.rest & 63), a.rest << (b.rest & 63)};
    return (struct linear){.is_valid = !a.factor && !b.factor};
}

static struct linear linear_in(const struct loop *loop, uint32_t number, uint32_t variable,
                               unsigned depth);

/* Compilers copy the step of a counter into each of the paths that lead to the next iteration. */
static struct linear linear_in_all_paths(const struct loop *loop, const struct value *phi,
                                         uint32_t variable, unsigned depth)
{
    struct linear common = {0};
    for (uint32_t i = 0; i < phi->b; i++) {
        uint32_t operand = loop->flow->phi_operands.items[phi->a + i];
        if (!is_inside(loop, operand))
            continue;
        struct linear path = linear_in(loop, operand, variable, depth);
        if (!path.is_valid ||
            (common.is_valid && !(path.is_rest_constant && common.is_rest_constant &&
                                  path.factor == common.factor && path.rest == common.rest)))
            return (struct linear){0};
        common = path;
    }
    return common;
}

static struct linear linear_in(const struct loop *loop, uint32_t number, uint32_t variable,
                               unsigned depth)
{
    const struct value *value = value_at(loop, number);
    if (number == variable)
        return (struct linear){true, true, .factor = 1};
    if (value->kind == VALUE_CONSTANT)
        return (struct linear){true, true, .rest = (uint64_t)value->constant};
    if (value->kind == VALUE_IN_IMAGE || value->kind == VALUE_THREAD_POINTER ||
        !is_inside(loop, number))
        return (struct linear){.is_valid = true};
    if (depth > 2 && value->kind == VALUE_PHI && value->b <= MAX_PATHS &&
        !is_header_phi(loop, number) && !has_outside_operand(loop, value))
        return linear_in_all_paths(loop, value, variable, depth - 3);
    if (!depth || !value_operand_count(value) || value->kind == VALUE_CALL)
        return (struct linear){0};
    struct linear a = linear_in(loop, value->a, variable, depth - 1);
    if (value->kind == VALUE_OPERATION)
        return combine(value->operation, a, linear_in(loop, value->b, variable, depth - 1));
    if (value->kind != VALUE_LOAD && value->width >= LEAST_COUNTER_BYTES)
        return a;
    return (struct linear){.is_valid = a.is_valid && !a.factor};
}

/* The load that a value is made from by extensions and by adding constants; or NO_VALUE. */
static uint32_t underlying_load(const struct loop *loop, uint32_t number)
{
    for (unsigned depth = 0; depth < MAX_EXPRESSION_DEPTH; depth++) {
        const struct value *value = value_at(loop, number);
        if (value->kind == VALUE_LOAD)
            return is_inside(loop, number) ? number : NO_VALUE;
        if (!value_operand_count(value))
            break;
        number = value->a;
    }
    return NO_VALUE;
}

static bool classify_chain(const struct loop *loop, struct induction *induction)
{
    induction->kind = INDUCTION_CHAIN;
    induction->load = underlying_load(loop, induction->next);
    if (induction->load == NO_VALUE)
        return false;
    struct linear next = linear_in(loop, induction->next, induction->load, MAX_EXPRESSION_DEPTH);
    struct linear address =
        linear_in(loop, value_at(loop, induction->load)->a, induction->phi, MAX_EXPRESSION_DEPTH);
    induction->scale = (int64_t)address.factor;
    induction->offset = (int64_t)next.rest;
    return next.is_rest_constant && next.factor == 1 && address.is_valid && address.factor;
}

static bool classify(const struct loop *loop, struct induction *induction)
{
    struct linear next = linear_in_all_paths(loop, value_at(loop, induction->phi), induction->phi,
                                             MAX_EXPRESSION_DEPTH);
    if (!next.is_valid || next.factor != 1)
        return induction->next != NO_VALUE && classify_chain(loop, induction);
    induction->kind = INDUCTION_COUNTER;
    if (!next.is_rest_constant)
        return true;
    /* The constant of a 32-bit sum may have come without its sign. */
    induction->step = next.rest <= UINT32_MAX ? (int32_t)next.rest : (int64_t)next.rest;
    return induction->step && induction->step > -LONGEST_STEP && induction->step < LONGEST_STEP;
}

static struct induction induction_of_phi(const struct loop *loop, uint32_t number)
{
    const struct value *phi = value_at(loop, number);
    struct induction induction = {.phi = number};
    unsigned entries = 0, back_edges = 0;
    for (uint32_t i = 0; i < phi->b; i++) {
        uint32_t operand = loop->flow->phi_operands.items[phi->a + i];
        if (is_inside(loop, operand))
            induction.next = back_edges++ && induction.next != operand ? NO_VALUE : operand;
        else
            induction.initial = entries++ && induction.initial != operand ? NO_VALUE : operand;
    }
    return induction;
}

struct inductions inductions_find(const struct dataflow *flow, const struct loops *loops,
                                  uint32_t header)
{
    struct loop loop = {flow, loops, header};
    struct inductions found = {0};
    const struct block *block = &flow->graph->blocks.items[header];
    if (block->first == block->end)
        return found;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    for (uint32_t location = 0; location < flow->location_count; location++) {
        if (location == flow->memory_location || !is_header_phi(&loop, state[location]))
            continue;
        struct induction induction = induction_of_phi(&loop, state[location]);
        if (classify(&loop, &induction))
            vec_push(&found.all, induction);
    }
    return found;
}

void inductions_clear(struct inductions *inductions)
{
    vec_clear(&inductions->all);
}

/** A value that another depends on. */
struct dependence {
    struct dependence_key {
        uint32_t value, is_through_load;
    } key;
};

static void depend_on(const struct loop *loop, struct table *found, uint32_t value,
                      bool is_through_load)
{
    if (is_inside(loop, value) && found->count < MAX_VALUES_FOLLOWED)
        table_insert(found, &(struct dependence_key){value, is_through_load}, NULL);
}

/* An instruction with several results that no effect describes, as a division is, has them among
 * its hidden inputs too. */
static void depend_on_inputs(const struct loop *loop, struct table *found, uint32_t index,
                             bool is_through_load)
{
    const struct instruction *instruction = &loop->flow->graph->instructions.items[index];
    uint64_t inputs = instruction->reads;
    if (__builtin_popcountll(instruction->clobbers) > 1)
        inputs |= instruction->clobbers;
    OWNED_MEMORY uint32_t *state = dataflow_state(loop->flow, index, false);
    for (; inputs && instruction->flow != FLOW_CALL; inputs &= inputs - 1)
        depend_on(loop, found, state[__builtin_ctzll(inputs)], is_through_load);
}

/* The values of the loop that this one depends on, in any iteration. */
static struct table dependences_of(const struct loop *loop, uint32_t start)
{
    struct table found = TABLE_OF(struct dependence);
    depend_on(loop, &found, start, false);
    for (size_t i = 0; i < found.count; i++) {
        struct dependence_key user = *(struct dependence_key *)table_entry(&found, i);
        const struct value *value = value_at(loop, user.value);
        bool is_through_load = user.is_through_load || value->kind == VALUE_LOAD;
        unsigned operands = value->kind == VALUE_CALL ? 0 : value_operand_count(value);
        if (operands > 0)
            depend_on(loop, &found, value->a, is_through_load);
        if (operands > 1)
            depend_on(loop, &found, value->b, is_through_load);
        for (uint32_t j = 0; value->kind == VALUE_PHI && j < value->b; j++)
            depend_on(loop, &found, loop->flow->phi_operands.items[value->a + j], is_through_load);
        if (value->kind == VALUE_UNKNOWN)
            depend_on_inputs(loop, &found, value->instruction, is_through_load);
    }
    return found;
}

bool address_is_chased(const struct dataflow *flow, const struct loops *loops, uint32_t instruction,
                       unsigned access)
{
    struct loop loop = {flow, loops, loops->header[flow->graph->block_of[instruction]]};
    if (loop.header == NOT_FOUND)
        return false;
    SCOPED(table) sources = dependences_of(&loop, flow->addresses[instruction][access]);
    TABLE_FOR(struct dependence, source, &sources) {
        if (!is_header_phi(&loop, source->key.value))
            continue;
        SCOPED(table) carried = dependences_of(&loop, source->key.value);
        if (table_find(&carried, &(struct dependence_key){source->key.value, true}))
            return true;
    }
    return false;
}

/** What an address is made from, but for its displacement. */
struct address_parts {
    uint32_t base, index, scale;
};

static struct address_parts parts_of(const struct address_form *form, const uint32_t *state)
{
    return (struct address_parts){form->base == NO_REGISTER ? NO_VALUE : state[form->base],
                                  form->index == NO_REGISTER ? NO_VALUE : state[form->index],
                                  form->scale};
}

/* A pointer and the same after its step reach the same offsets within a stride. */
static uint32_t before_step(const struct dataflow *flow, uint32_t number, uint64_t step)
{
    const struct value *value = &flow->values.items[number];
    bool is_sum = value->kind == VALUE_OPERATION &&
                  (value->operation == OPERATION_ADD || value->operation == OPERATION_SUBTRACT);
    const struct value *addend = &flow->values.items[is_sum ? value->b : NO_VALUE];
    bool is_step = addend->kind == VALUE_CONSTANT &&
                   ((uint64_t)addend->constant == step || (uint64_t)addend->constant == -step);
    return is_step ? value->a : number;
}

uint64_t address_longest_step(const struct dataflow *flow, uint32_t instruction, unsigned access,
                              uint64_t stride)
{
    const struct flow_graph *graph = flow->graph;
    const struct block *block = &graph->blocks.items[graph->block_of[instruction]];
    const struct address_form *own = &graph->instructions.items[instruction].accesses[access].at;
    OWNED_MEMORY uint32_t *own_state = dataflow_state(flow, instruction, false);
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    struct address_parts wanted = parts_of(own, own_state);
    wanted.base = before_step(flow, wanted.base, stride);
    OWNED_VEC VEC(uint64_t) offsets = {0};
    for (uint32_t i = block->first; i < block->end; dataflow_step(flow, i++, state)) {
        const struct instruction *other = &graph->instructions.items[i];
        for (unsigned j = 0; j < other->access_count; j++) {
            struct address_parts parts = parts_of(&other->accesses[j].at, state);
            parts.base = before_step(flow, parts.base, stride);
            int64_t offset = other->accesses[j].at.displacement - own->displacement;
            if (memcmp(&parts, &wanted, sizeof parts) == 0 && (uint64_t)llabs(offset) < stride)
                vec_push(&offsets, offset < 0 ? (uint64_t)offset + stride : (uint64_t)offset);
        }
    }
    vec_push(&offsets, stride);
    vec_sort_by_key(&offsets);
    uint64_t longest = 0;
    for (size_t i = 1; i < offsets.count; i++)
        longest = MAX(longest, offsets.items[i] - offsets.items[i - 1]);
    return longest;
}
