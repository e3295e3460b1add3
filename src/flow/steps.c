#include "flow/steps.h"

#include "base/number.h"

#define MAX_VALUES_FOLLOWED 512
#define MAX_OPEN_PHIS 8
#define MAX_TERMS 6
#define MAX_SUM_DEPTH 12
#define LOAD_BIAS UINT32_MAX /* as the value of a term */
#define IRREGULAR ((struct step){.kind = STEP_IRREGULAR})

struct loop loop_around(const struct dataflow *flow, const struct loops *loops,
                        uint32_t instruction)
{
    return (struct loop){flow, loops, loops->header[flow->graph->block_of[instruction]]};
}

struct loop loop_parent(struct loop loop)
{
    loop.header = loop.loops->parent[loop.header];
    return loop;
}

bool loop_has_instruction(struct loop loop, uint32_t instruction)
{
    return loops_contains(loop.loops, loop.header, loop.flow->graph->block_of[instruction]);
}

bool loop_has_value(struct loop loop, uint32_t value)
{
    const struct value *found = &loop.flow->values.items[value];
    /* The block that stands for jump tables has no instruction to say where its phis are. */
    if (found->kind == VALUE_PHI && !found->instruction &&
        !loop.flow->graph->blocks.items[0].edge_count)
        return loop.header != NOT_FOUND;
    return found->kind != VALUE_ENTRY && loop_has_instruction(loop, found->instruction);
}

uint32_t loop_phi_operand(struct loop loop, uint32_t phi, bool is_latch)
{
    const struct value *value = &loop.flow->values.items[phi];
    uint32_t found = NO_VALUE;
    for (uint32_t i = 0; i < value->b; i++) {
        uint32_t operand = loop.flow->phi_operands.items[value->a + i];
        if (operand != NO_VALUE && loop_has_value(loop, operand) != is_latch)
            continue;
        if (operand == NO_VALUE || (found != NO_VALUE && found != operand))
            return NO_VALUE;
        found = operand;
    }
    return found;
}

bool loop_exits_at(struct loop loop, uint32_t instruction)
{
    const struct flow_graph *graph = loop.flow->graph;
    const struct instruction *branch = &graph->instructions.items[instruction];
    if (branch->flow != FLOW_BRANCH ||
        loop_around(loop.flow, loop.loops, instruction).header != loop.header)
        return false;
    uint32_t target = flow_graph_find(graph, branch->target);
    return target == NOT_FOUND || instruction + 1 == graph->instructions.count ||
           !loop_has_instruction(loop, target) || !loop_has_instruction(loop, instruction + 1);
}

/* The loop whose header has this phi; else its header is NOT_FOUND. */
static struct loop loop_of_phi(struct loop any, const struct value *value)
{
    struct loop loop = loop_around(any.flow, any.loops, value->instruction);
    if (value->kind != VALUE_PHI || loop.header != any.flow->graph->block_of[value->instruction])
        loop.header = NOT_FOUND;
    return loop;
}

/** A constant plus multiples of values. Counters are taken not to wrap. */
struct sum {
    uint64_t constant;
    struct term {
        uint32_t value;
        uint64_t factor;
    } terms[MAX_TERMS];
    unsigned count;
    bool has_overflowed;
    const struct loop *at_start; /* if set, each loop's phis stand for what enters the loop */
};

static void add_term(struct sum *sum, uint32_t value, uint64_t factor)
{
    unsigned at = 0;
    while (at < sum->count && sum->terms[at].value != value)
        at++;
    sum->has_overflowed |= at == MAX_TERMS;
    if (at == MAX_TERMS)
        return;
    if (at == sum->count)
        sum->terms[sum->count++] = (struct term){value, 0};
    sum->terms[at].factor += factor;
    if (!sum->terms[at].factor)
        sum->terms[at] = sum->terms[--sum->count];
}

static bool is_extension(const struct value *value)
{
    return (value->kind == VALUE_ZERO_EXTENDED || value->kind == VALUE_SIGN_EXTENDED) &&
           value->width >= 4;
}

static uint32_t start_of(const struct sum *sum, uint32_t number)
{
    if (!sum->at_start)
        return NO_VALUE;
    struct loop loop = loop_of_phi(*sum->at_start, &sum->at_start->flow->values.items[number]);
    return loop.header == NOT_FOUND ? NO_VALUE : loop_phi_operand(loop, number, false);
}

static void expand(struct sum *sum, const struct dataflow *flow, uint32_t number, uint64_t factor,
                   unsigned depth)
{
    const struct value *values = flow->values.items, *value = &values[number];
    bool operates = depth && value->kind == VALUE_OPERATION;
    bool by_constant = operates && values[value->b].kind == VALUE_CONSTANT;
    uint64_t constant = by_constant ? (uint64_t)values[value->b].constant : 0;
    if (value->kind == VALUE_CONSTANT || value->kind == VALUE_IN_IMAGE) {
        sum->constant += factor * (uint64_t)value->constant;
        if (value->kind == VALUE_IN_IMAGE)
            add_term(sum, LOAD_BIAS, factor);
    } else if (depth && is_extension(value)) {
        expand(sum, flow, value->a, factor, depth - 1);
    } else if (operates &&
               (value->operation == OPERATION_ADD || value->operation == OPERATION_SUBTRACT)) {
        expand(sum, flow, value->a, factor, depth - 1);
        expand(sum, flow, value->b, value->operation == OPERATION_ADD ? factor : -factor,
               depth - 1);
    } else if (by_constant && value->operation == OPERATION_MULTIPLY) {
        expand(sum, flow, value->a, factor * constant, depth - 1);
    } else if (by_constant && value->operation == OPERATION_SHIFT_LEFT) {
        expand(sum, flow, value->a, factor << (constant & 63), depth - 1);
    } else if (depth && start_of(sum, number)) {
        expand(sum, flow, start_of(sum, number), factor, depth - 1);
    } else {
        add_term(sum, number, factor);
    }
}

static struct sum difference(const struct dataflow *flow, uint32_t a, uint32_t b,
                             const struct loop *at_start)
{
    struct sum sum = {.at_start = at_start};
    expand(&sum, flow, a, 1, MAX_SUM_DEPTH);
    expand(&sum, flow, b, UINT64_MAX, MAX_SUM_DEPTH);
    return sum;
}

static bool is_constant(const struct sum *sum)
{
    return !sum->count && !sum->has_overflowed;
}

bool values_differ_by_constant(const struct dataflow *flow, uint32_t a, uint32_t b, int64_t *bytes)
{
    struct sum apart = difference(flow, a, b, NULL);
    *bytes = (int64_t)apart.constant;
    return is_constant(&apart);
}

/* What a comparison reads: a register, a stack slot or a constant. */
static uint32_t compared_value(const struct dataflow *flow, uint32_t index,
                               const struct operand *operand)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    if (operand->kind == OPERAND_REGISTER)
        return state[operand->reg];
    const struct address_form *at = &flow->graph->instructions.items[index].accesses[0].at;
    int32_t offset = frame_offset_of(flow->graph->arch, flow->frame.before[index], at);
    for (size_t i = 0; operand->kind == OPERAND_LOADED && i < flow->frame.slots.count; i++) {
        const struct slot *slot = &flow->frame.slots.items[i];
        if (slot->offset == offset && slot->width == operand->width && at->index == NO_REGISTER)
            return state[flow->first_slot_location + i];
    }
    return NO_VALUE;
}

/** A loop's exit compares `counter` with `limit` plus `constant`. */
struct comparison {
    uint32_t counter, limit; /* the limit may be NO_VALUE */
    int64_t constant;
};

static struct comparison comparison_of(const struct dataflow *flow, uint32_t branch)
{
    const struct flow_graph *graph = flow->graph;
    uint32_t index = branch, first = graph->blocks.items[graph->block_of[branch]].first;
    bool tests_register = graph->instructions.items[branch].effect_count;
    while (!tests_register && index > first &&
           graph->instructions.items[index].flags_change == FLAGS_KEPT)
        index--;
    const struct effect *effect = &graph->instructions.items[index].effects[0];
    if (!tests_register && graph->instructions.items[index].flags_change != FLAGS_FROM_EFFECT)
        return (struct comparison){0};
    if (effect->target < TARGET_FLAGS) {
        OWNED_MEMORY uint32_t *after = dataflow_state(flow, index, true);
        return (struct comparison){.counter = after[effect->target]};
    }
    if (effect->target != TARGET_FLAGS || effect->operation != OPERATION_SUBTRACT)
        return (struct comparison){0};
    uint32_t counter = compared_value(flow, index, &effect->a);
    if (effect->b.kind == OPERAND_CONSTANT)
        return (struct comparison){counter, .constant = effect->b.constant};
    uint32_t limit = compared_value(flow, index, &effect->b);
    return limit ? (struct comparison){counter, .limit = limit} : (struct comparison){0};
}

/* The counter less its limit. */
static struct sum distance_to_limit(const struct dataflow *flow, struct comparison test,
                                    const struct loop *at_start)
{
    struct sum sum = {.constant = -(uint64_t)test.constant, .at_start = at_start};
    expand(&sum, flow, test.counter, 1, MAX_SUM_DEPTH);
    if (test.limit)
        expand(&sum, flow, test.limit, UINT64_MAX, MAX_SUM_DEPTH);
    return sum;
}

static uint64_t factor_of(const struct sum *sum, uint32_t value)
{
    for (unsigned i = 0; i < sum->count; i++) {
        if (sum->terms[i].value == value)
            return sum->terms[i].factor;
    }
    return 0;
}

/* An inner loop's counter has reached its limit by the end, and gcc uses either for the other. */
static void replace_by_limit(struct sum *sum, struct loop inner, uint32_t counter)
{
    struct comparison test = {0};
    for (uint32_t i = 0; i < inner.flow->graph->instructions.count; i++) {
        if (!loop_exits_at(inner, i))
            continue;
        if (test.counter)
            return;
        test = comparison_of(inner.flow, i);
        if (!test.counter)
            return;
    }
    struct sum zero = distance_to_limit(inner.flow, test, NULL);
    if (magnitude((int64_t)factor_of(&zero, counter)) != 1 || zero.has_overflowed)
        return;
    uint64_t times = -factor_of(sum, counter) * factor_of(&zero, counter);
    sum->constant += times * zero.constant;
    for (unsigned i = 0; i < zero.count; i++)
        add_term(sum, zero.terms[i].value, times * zero.terms[i].factor);
}

static struct sum increment_of(struct loop loop, uint32_t phi, uint32_t next)
{
    struct sum first = difference(loop.flow, next, phi, NULL), increment = first;
    for (unsigned i = 0; i < first.count; i++) {
        uint32_t term = first.terms[i].value;
        if (term == LOAD_BIAS || !loop_has_value(loop, term))
            continue;
        struct loop inner = loop_of_phi(loop, &loop.flow->values.items[term]);
        if (inner.header != NOT_FOUND && inner.header != loop.header)
            replace_by_limit(&increment, inner, term);
    }
    return increment;
}

struct search {
    struct loop loop;
    unsigned followed, open_count;
    struct open_phi {
        uint32_t value;
        struct step step; /* that it is assumed to have */
    } open[MAX_OPEN_PHIS];
};

static struct step follow(struct search *search, uint32_t number);

static struct step step_if_equal(struct step a, struct step b)
{
    a.factor = a.factor == b.factor ? a.factor : NO_VALUE;
    return a.kind == b.kind && a.bytes == b.bytes ? a : IRREGULAR;
}

static struct step step_of_counter(struct search *search, uint32_t phi)
{
    uint32_t next = loop_phi_operand(search->loop, phi, true);
    struct sum increment = increment_of(search->loop, phi, next);
    if (next == NO_VALUE || increment.has_overflowed)
        return IRREGULAR;
    for (unsigned i = 0; i < increment.count; i++) {
        uint32_t term = increment.terms[i].value;
        if (term == LOAD_BIAS || !step_is_zero(follow(search, term)))
            return IRREGULAR;
    }
    if (!increment.count)
        return (struct step){STEP_CONSTANT, .bytes = (int64_t)increment.constant};
    bool has_factor = increment.count == 1 && !increment.constant;
    return (struct step){STEP_VARIABLE, .factor = has_factor ? increment.terms->value : NO_VALUE};
}

/* The first operand that does not come round in the phi's own loop. */
static uint32_t first_operand(struct loop any, const struct value *phi)
{
    const uint32_t *operands = any.flow->phi_operands.items + phi->a;
    struct loop own = loop_of_phi(any, phi);
    for (uint32_t i = 0; i < phi->b; i++) {
        if (!loop_has_value(own, operands[i]))
            return operands[i];
    }
    return NO_VALUE;
}

/* A phi that is not the loop's own counter moves as all its operands do. It is assumed to move as
 * the first does, and the others have to bear that out. */
static struct step step_of_phi(struct search *search, uint32_t number)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        if (search->open[i].value == number)
            return search->open[i].step;
    }
    const struct dataflow *flow = search->loop.flow;
    const struct value *phi = &flow->values.items[number];
    bool is_counter = loop_of_phi(search->loop, phi).header == search->loop.header;
    uint32_t first = is_counter ? NO_VALUE : first_operand(search->loop, phi);
    struct step step = follow(search, first);
    if (search->open_count == MAX_OPEN_PHIS)
        return IRREGULAR;
    search->open[search->open_count++] = (struct open_phi){number, step};
    for (uint32_t i = 0; i < phi->b && step.kind != STEP_IRREGULAR; i++) {
        uint32_t operand = flow->phi_operands.items[phi->a + i];
        step = operand == first ? step : step_if_equal(step, follow(search, operand));
    }
    step = is_counter ? step_of_counter(search, number) : step;
    search->open_count--;
    return step;
}

static bool stores_to(struct loop loop, uint32_t address)
{
    const struct flow_graph *graph = loop.flow->graph;
    for (uint32_t i = 0; i < graph->instructions.count; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        if (!instruction->access_count || !(instruction->accesses[0].op & OP_STORE) ||
            !loop_has_instruction(loop, i))
            continue;
        int64_t apart = 0;
        if (values_differ_by_constant(loop.flow, loop.flow->addresses[i][0], address, &apart) &&
            !apart)
            return true;
    }
    return false;
}

static struct step step_of_load(struct search *search, const struct value *load)
{
    struct step address = follow(search, load->a);
    if (step_is_zero(address))
        return stores_to(search->loop, load->a) ? IRREGULAR : address;
    return (struct step){.kind = MAX(address.kind, STEP_INDIRECT)};
}

static struct step scaled(struct step step, uint64_t factor)
{
    step.bytes = (int64_t)((uint64_t)step.bytes * factor);
    return step;
}

static struct step step_of_product(struct step moving, const struct value *values, uint32_t factor)
{
    const struct value *other = &values[factor];
    if (other->kind == VALUE_CONSTANT)
        return scaled(moving, (uint64_t)other->constant);
    return (struct step){MAX(moving.kind, STEP_VARIABLE),
                         .factor = moving.kind == STEP_CONSTANT ? factor : moving.factor};
}

static struct step step_of_operation(struct search *search, const struct value *value)
{
    const struct value *values = search->loop.flow->values.items, *right = &values[value->b];
    struct step a = follow(search, value->a);
    struct step b = a.kind == STEP_IRREGULAR ? a : follow(search, value->b);
    if (step_is_zero(a) && step_is_zero(b))
        return a;
    switch (value->operation) {
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
        if (a.kind != STEP_CONSTANT || b.kind != STEP_CONSTANT)
            return step_is_zero(a)   ? b
                   : step_is_zero(b) ? a
                                     : (struct step){.kind = MAX(a.kind, b.kind)};
        b = scaled(b, value->operation == OPERATION_ADD ? 1 : UINT64_MAX);
        return (struct step){STEP_CONSTANT, .bytes = wrapping_sum(a.bytes, (uint64_t)b.bytes)};
    case OPERATION_MULTIPLY:
        if (step_is_zero(a))
            return step_of_product(b, values, value->a);
        return step_is_zero(b) ? step_of_product(a, values, value->b) : IRREGULAR;
    case OPERATION_SHIFT_LEFT:
        return right->kind == VALUE_CONSTANT ? scaled(a, UINT64_C(1) << (right->constant & 63))
                                             : IRREGULAR;
    case OPERATION_OR: /* clang adds in this way where it knows that the bits are clear */
        return right->kind == VALUE_CONSTANT ? a : IRREGULAR;
    case OPERATION_SELECT:
        return step_if_equal(a, b);
    default:
        return IRREGULAR;
    }
}

static struct step follow(struct search *search, uint32_t number)
{
    const struct value *value = &search->loop.flow->values.items[number];
    if (number == NO_VALUE || search->followed++ >= MAX_VALUES_FOLLOWED)
        return IRREGULAR;
    if (!loop_has_value(search->loop, number))
        return (struct step){0};
    switch (value->kind) {
    case VALUE_PHI:
        return step_of_phi(search, number);
    case VALUE_LOAD:
        return step_of_load(search, value);
    case VALUE_OPERATION:
        return step_of_operation(search, value);
    case VALUE_ZERO_EXTENDED:
    case VALUE_SIGN_EXTENDED: {
        struct step whole = follow(search, value->a);
        bool wraps = !is_extension(value) && whole.kind < STEP_INDIRECT && !step_is_zero(whole);
        return wraps ? IRREGULAR : whole;
    }
    case VALUE_UNKNOWN:
    case VALUE_CALL:
        return IRREGULAR;
    default:
        return (struct step){0};
    }
}

struct step step_of(struct loop loop, uint32_t value)
{
    return follow(&(struct search){.loop = loop}, value);
}

/* How fast the counter nears the limit; INT64_MAX unless that is constant. */
static int64_t closing_step(struct loop loop, struct comparison test)
{
    struct step counter = step_of(loop, test.counter);
    struct step limit = test.limit ? step_of(loop, test.limit) : (struct step){0};
    return counter.kind || limit.kind ? INT64_MAX
                                      : wrapping_sum(counter.bytes, -(uint64_t)limit.bytes);
}

static uint64_t trips_until(struct loop loop, struct comparison test)
{
    int64_t step = closing_step(loop, test);
    if (!step || step == INT64_MAX)
        return UINT64_MAX;
    /* The first run of the loop stands for all, unless its ends move apart. */
    for (struct loop outer = loop_parent(loop); outer.header != NOT_FOUND;
         outer = loop_parent(outer)) {
        int64_t drift = closing_step(outer, test);
        if (drift && drift != INT64_MAX)
            return UINT64_MAX;
    }
    struct sum apart = distance_to_limit(loop.flow, test, &loop);
    return is_constant(&apart) ? magnitude((int64_t)apart.constant) / magnitude(step) + 1
                               : UINT64_MAX;
}

uint64_t loop_trip_count(struct loop loop)
{
    uint64_t trips = UINT64_MAX;
    for (uint32_t i = 0; i < loop.flow->graph->instructions.count; i++) {
        if (loop_exits_at(loop, i)) {
            uint64_t until = trips_until(loop, comparison_of(loop.flow, i));
            trips = MIN(trips, until);
        }
    }
    return trips;
}

static bool is_chosen_in(struct loop loop, uint32_t number)
{
    const struct value *value = &loop.flow->values.items[number];
    return value->kind == VALUE_OPERATION && value->operation == OPERATION_SELECT &&
           loop_has_value(loop, number);
}

bool loop_is_clipped_in(struct loop loop, struct loop outer)
{
    for (uint32_t i = 0; i < loop.flow->graph->instructions.count; i++) {
        if (!loop_exits_at(loop, i))
            continue;
        struct comparison test = comparison_of(loop.flow, i);
        if (is_chosen_in(outer, test.limit) || is_chosen_in(outer, test.counter))
            return true;
    }
    return false;
}

uint64_t loop_counter_step(struct loop loop)
{
    for (uint32_t i = 0; i < loop.flow->graph->instructions.count; i++) {
        int64_t step = loop_exits_at(loop, i) ? closing_step(loop, comparison_of(loop.flow, i)) : 0;
        if (step && step != INT64_MAX)
            return magnitude(step);
    }
    return 0;
}
