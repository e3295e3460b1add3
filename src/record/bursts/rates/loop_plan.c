#include "record/bursts/rates/loop_plan.h"

#include "base/table.h"
#include "flow/call_clobbers.h"

#define LEAST_COUNTER_BITS 32
#define MAX_INDUCTIONS_TRIED 8
#define MAX_INSTRUCTIONS_TRIED 48

struct cached_loops {
    const struct function_code *key;
    struct function_loops *function;
};

struct cached_plan {
    struct plan_key {
        const struct function_code *function;
        uint64_t header;
    } key;
    struct loop_plan *plan;
};

struct loop_plans {
    struct table loops, plans;
};

static bool read_nothing(const void *context, uint64_t address, unsigned width, uint64_t *value)
{
    (void)context, (void)address, (void)width;
    *value = 0;
    return false;
}

struct read_value reading_evaluate(const struct reading *reading, const struct registers *registers,
                                   struct stack_dump stack, uint64_t bias)
{
    const struct operand *operand = &reading->operand;
    if (!reading->slice.nodes.count)
        return (struct read_value){operand->kind == OPERAND_REGISTER
                                       ? registers->values[operand->reg]
                                       : (uint64_t)operand->constant,
                                   8U * operand->width};
    struct solution solution;
    struct sampled_state state = {registers, stack, bias, .read_constant = read_nothing};
    slice_solve(&reading->slice, &state, &solution);
    uint8_t node = reading->slice.address_node;
    unsigned bits = solution.known_bits[node];
    /* A 32-bit counter is known in 64 bits wherever it is extended, but wraps as before. */
    if (reading->slice.nodes.items[node].kind == VALUE_ZERO_EXTENDED)
        bits = MIN(bits, 8U * reading->slice.nodes.items[node].width);
    return (struct read_value){solution.values[node], bits < LEAST_COUNTER_BITS ? 0 : bits};
}

/* Which bits get known does not depend on the values, so any will do. Both of the frame's pointers
 * are put where the dump can hold the slots that they reach. */
static bool can_evaluate(const struct reading *reading, const struct dataflow *flow,
                         struct frame_position position)
{
    static const uint8_t zeros[2 * HIT_STACK_BYTES];
    const struct arch *arch = flow->graph->arch;
    const uint64_t sp = UINT64_C(1) << 32;
    struct registers registers = {.valid = arch->sampled_registers};
    registers.values[arch->sp] = sp;
    if (position.fp != NO_OFFSET)
        registers.values[arch->fp] = sp + (uint64_t)((int64_t)position.fp - position.sp);
    uint64_t below = reading->is_in_red_zone ? arch->red_zone_bytes : 0;
    size_t size = reading->contents == HIT_STACK ? HIT_STACK_BYTES : below;
    return reading_evaluate(reading, &registers, (struct stack_dump){sp - below, {zeros, size}}, 0)
               .bits != 0;
}

/* Readings are tried in order of their cost. */
enum reading_way {
    FROM_REGISTERS,
    FROM_STACK,
    FROM_RED_ZONE,
};

static bool try_reading(struct reading *reading, const struct dataflow *flow, uint32_t value,
                        uint32_t at, bool is_after, enum reading_way last_way)
{
    *reading = (struct reading){0};
    slice_build_value(&reading->slice, flow, value, at, is_after);
    for (enum reading_way way = FROM_REGISTERS; way <= last_way; way++) {
        reading->contents = way == FROM_STACK ? HIT_STACK : HIT_REGISTERS;
        reading->is_in_red_zone = way == FROM_RED_ZONE;
        if (can_evaluate(reading, flow, is_after ? flow->frame.after[at] : flow->frame.before[at]))
            return true;
    }
    slice_clear(&reading->slice);
    return false;
}

static bool read_before(struct reading *reading, const struct dataflow *flow, uint32_t value,
                        uint32_t at, enum reading_way last_way)
{
    if (!try_reading(reading, flow, value, at, false, last_way))
        return false;
    reading->address = flow->graph->instructions.items[at].address;
    return true;
}

static bool is_in_inner_loop(const struct loop_plan *plan, uint32_t index)
{
    uint32_t block = plan->function->graph.block_of[index];
    return plan->loops->header[block] != plan->header &&
           loops_contains(plan->loops, plan->header, block);
}

/* An instruction of an inner loop in the same cache line, which a breakpoint here might slow; or
 * NOT_FOUND. */
static uint32_t inner_loop_beside(const struct loop_plan *plan, uint32_t index)
{
    const struct flow_graph *graph = &plan->function->graph;
    uint64_t line = CACHE_LINE_OF(graph->instructions.items[index].address);
    uint32_t first = flow_graph_holding(graph, line);
    for (uint32_t i = first == NOT_FOUND ? 0 : first;
         i <= flow_graph_holding(graph, line + CACHE_LINE_BYTES - 1); i++) {
        if (is_in_inner_loop(plan, i))
            return i;
    }
    return NOT_FOUND;
}

/* Tries the instructions that every iteration runs, from the last backward. */
static bool find_counter_reading(struct loop_plan *plan, const struct dataflow *flow,
                                 enum reading_way way, bool is_further_in)
{
    unsigned tried = 0;
    plan->is_read_further_in = is_further_in;
    for (uint32_t number = plan->latch_dominator;; number = plan->loops->dominator[number]) {
        const struct block *block = &flow->graph->blocks.items[number];
        for (uint32_t i = block->end; plan->loops->header[number] == plan->header &&
                                      i > block->first && tried++ < MAX_INSTRUCTIONS_TRIED;) {
            uint32_t inner = inner_loop_beside(plan, --i);
            if ((inner != NOT_FOUND) == is_further_in &&
                read_before(&plan->current, flow, plan->induction.phi, is_further_in ? inner : i,
                            way))
                return true;
        }
        if (number == plan->header)
            return false;
    }
}

static void find_current_reading(struct loop_plan *plan, const struct dataflow *flow)
{
    if (plan->induction.kind == INDUCTION_COUNTER) {
        for (enum reading_way way = FROM_STACK; way <= FROM_RED_ZONE; way++) {
            if (find_counter_reading(plan, flow, way, false) ||
                find_counter_reading(plan, flow, way, true))
                break;
        }
        return;
    }
    const struct value *load = &flow->values.items[plan->induction.load];
    const struct instruction *instruction = &flow->graph->instructions.items[load->instruction];
    if (flow->addresses[load->instruction][0] != load->a ||
        instruction->accesses[0].width != load->width)
        return;
    plan->link = &instruction->accesses[0];
    plan->current = (struct reading){instruction->address, .contents = HIT_REGISTERS};
}

static bool is_induction_slot(const struct loop_plan *plan, const struct dataflow *flow,
                              uint32_t index)
{
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    int32_t offset =
        frame_offset_of(flow->graph->arch, flow->frame.before[index], &instruction->accesses[0].at);
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, index, false);
    for (size_t i = 0; i < flow->frame.slots.count; i++) {
        uint32_t value = state[flow->first_slot_location + i];
        if (flow->frame.slots.items[i].offset == offset &&
            (value == plan->induction.phi || value == plan->induction.next))
            return true;
    }
    return false;
}

/* A variable in the red zone cannot be read, but it leaves the loop within a step of the bound that
 * it is compared with. */
static bool read_bound(struct reading *reading, const struct loop_plan *plan,
                       const struct dataflow *flow, const struct block *exiting)
{
    uint32_t index = exiting->end - 2;
    if (exiting->end - exiting->first < 2)
        return false;
    const struct instruction *compare = &flow->graph->instructions.items[index];
    const struct effect *effect = &compare->effects[0];
    if (!compare->effect_count || !compare->access_count || effect->target != TARGET_FLAGS ||
        effect->operation != OPERATION_SUBTRACT || 8U * effect->width < LEAST_COUNTER_BITS)
        return false;
    *reading = (struct reading){.operand = effect->a.kind == OPERAND_LOADED ? effect->b : effect->a,
                                .contents = HIT_REGISTERS};
    reading->operand.width = effect->width;
    return is_induction_slot(plan, flow, index);
}

/* A jump changes no value, so its target sees those of the exiting block's end. */
static bool add_exit(struct loop_plan *plan, const struct dataflow *flow, const struct edge *edge)
{
    const struct block *from = &flow->graph->blocks.items[edge->from];
    const struct block *to = &flow->graph->blocks.items[edge->to];
    if (plan->exit_count == MAX_LOOP_EXITS || from->first == from->end || to->first == to->end)
        return false;
    struct loop_exit *exit = &plan->exits[plan->exit_count];
    uint32_t next = plan->induction.next, last = from->end - 1;
    uint32_t next_block = flow->graph->block_of[flow->values.items[next].instruction];
    exit->from = edge->from;
    exit->is_next = next != NO_VALUE && loops_dominates(plan->loops, next_block, edge->from) &&
                    try_reading(&exit->reading, flow, next, last, true, FROM_STACK);
    exit->is_bound = !exit->is_next && !try_reading(&exit->reading, flow, plan->induction.phi, last,
                                                    true, FROM_STACK);
    if (exit->is_bound && !read_bound(&exit->reading, plan, flow, from))
        return false;
    exit->reading.address = flow->graph->instructions.items[to->first].address;
    if (plan->exit_count && plan->exits[0].reading.address == exit->reading.address)
        return false;
    plan->exit_count++;
    return true;
}

static bool find_entry_and_exit_readings(struct loop_plan *plan, const struct dataflow *flow)
{
    if (!plan->entry || plan->induction.initial == NO_VALUE ||
        !read_before(&plan->initial, flow, plan->induction.initial,
                     (uint32_t)(plan->entry - flow->graph->instructions.items), FROM_STACK))
        return false;
    VEC_FOR(edge, &flow->graph->edges) {
        if (loops_contains(plan->loops, plan->header, edge->from) &&
            !loops_contains(plan->loops, plan->header, edge->to) && !add_exit(plan, flow, edge))
            return false;
    }
    return true;
}

static void loop_plan_clear(struct loop_plan *plan)
{
    slice_clear(&plan->current.slice);
    slice_clear(&plan->initial.slice);
    for (unsigned i = 0; i < MAX_LOOP_EXITS; i++)
        slice_clear(&plan->exits[i].reading.slice);
}

static int merit(const struct loop_plan *plan)
{
    if (!plan->current.address)
        return 0;
    return 1 + 8 * (plan->exit_count > 0) + 4 * (plan->induction.kind == INDUCTION_COUNTER) +
           2 * !plan->current.is_in_red_zone + (plan->induction.step != 0);
}

static void choose_induction(struct loop_plan *best, const struct dataflow *flow)
{
    const struct loop_plan bare = *best;
    SCOPED(inductions) inductions = inductions_find(flow, best->loops, best->header);
    for (size_t i = 0; i < MIN(inductions.all.count, MAX_INDUCTIONS_TRIED); i++) {
        SCOPED(loop_plan) plan = bare;
        plan.induction = inductions.all.items[i];
        find_current_reading(&plan, flow);
        if (!find_entry_and_exit_readings(&plan, flow))
            plan.exit_count = 0;
        if (merit(&plan) > merit(best)) {
            struct loop_plan worse = *best;
            *best = plan;
            plan = worse;
        }
    }
}

static void follow_header_edges(struct loop_plan *plan)
{
    const struct flow_graph *graph = &plan->function->graph;
    const struct block *header = &graph->blocks.items[plan->header];
    unsigned entries = header->is_entry;
    for (uint32_t i = 0; i < header->edge_count; i++) {
        const struct edge *edge = &block_edges(graph, header)[i];
        const struct block *from = &graph->blocks.items[edge->from];
        if (!loops_contains(plan->loops, plan->header, edge->from)) {
            bool is_only = !entries++ && from->first < from->end;
            plan->entry = is_only ? &graph->instructions.items[from->end - 1] : NULL;
            plan->is_entry_taken = edge->is_taken;
        } else if (plan->latch_dominator == NOT_FOUND) {
            plan->latch_dominator = edge->from;
        } else {
            while (!loops_dominates(plan->loops, plan->latch_dominator, edge->from))
                plan->latch_dominator = plan->loops->dominator[plan->latch_dominator];
        }
    }
}

static bool find_iteration_point(struct loop_plan *plan)
{
    const struct flow_graph *graph = &plan->function->graph;
    for (;; plan->latch_dominator = plan->loops->dominator[plan->latch_dominator]) {
        const struct block *block = &graph->blocks.items[plan->latch_dominator];
        if (block->first < block->end &&
            plan->loops->header[plan->latch_dominator] == plan->header) {
            plan->iteration = graph->instructions.items[block->end - 1].address;
            return true;
        }
        if (plan->latch_dominator == plan->header)
            return false;
    }
}

static struct loop_plan *make_plan(struct function_code *function,
                                   const struct function_loops *known, uint32_t header)
{
    struct loop_plan plan = {function, &known->loops, header, .latch_dominator = NOT_FOUND};
    follow_header_edges(&plan);
    if (!find_iteration_point(&plan))
        return NULL;
    VEC_FOR(instruction, &function->graph.instructions) {
        if (!loop_plan_contains(&plan, instruction->address))
            continue;
        plan.code.start = plan.code.end ? plan.code.start : instruction->address;
        plan.code.end = instruction->address + instruction->length;
        plan.has_calls |= instruction->flow == FLOW_CALL;
    }
    choose_induction(&plan, &known->flow);
    return duplicate(&plan, sizeof plan);
}

struct loop_plans *loop_plans_new(void)
{
    struct loop_plans *plans = NEW(struct loop_plans);
    *plans = (struct loop_plans){TABLE_OF(struct cached_loops), TABLE_OF(struct cached_plan)};
    return plans;
}

void loop_plans_free(struct loop_plans *plans)
{
    if (!plans)
        return;
    TABLE_FOR(struct cached_plan, cached, &plans->plans) {
        if (cached->plan)
            loop_plan_clear(cached->plan);
        free(cached->plan);
    }
    TABLE_FOR(struct cached_loops, cached, &plans->loops) {
        loops_clear(&cached->function->loops);
        dataflow_clear(&cached->function->flow);
        free(cached->function);
    }
    table_clear(&plans->plans);
    table_clear(&plans->loops);
    free(plans);
}

const struct function_loops *loop_plans_function(struct loop_plans *plans,
                                                 struct function_code *function)
{
    struct cached_loops *cached = table_insert(&plans->loops, &function, NULL);
    if (!cached->function) {
        OWNED_MEMORY uint64_t *clobbers = call_clobbers_find(&function->graph, function->binary);
        cached->function = NEW(struct function_loops);
        cached->function->loops = loops_find(&function->graph);
        dataflow_build(&cached->function->flow, &function->graph, clobbers);
    }
    return cached->function;
}

const struct loop_plan *loop_plans_find(struct loop_plans *plans, struct function_code *function,
                                        uint32_t header)
{
    bool is_new = false;
    struct cached_plan *cached =
        table_insert(&plans->plans, &(struct plan_key){function, header}, &is_new);
    if (is_new)
        cached->plan = make_plan(function, loop_plans_function(plans, function), header);
    return cached->plan;
}

static uint32_t block_at(const struct loop_plan *plan, uint64_t address)
{
    const struct function_code *function = plan->function;
    if (address < function->bounds.start || address >= function->bounds.end)
        return NOT_FOUND;
    return function->graph.block_of[flow_graph_holding(&function->graph, address)];
}

bool loop_plan_contains(const struct loop_plan *plan, uint64_t address)
{
    uint32_t block = block_at(plan, address);
    return block != NOT_FOUND && loops_contains(plan->loops, plan->header, block);
}

bool loop_plan_always_runs(const struct loop_plan *plan, uint64_t address)
{
    uint32_t block = block_at(plan, address);
    return block != NOT_FOUND && plan->loops->header[block] == plan->header &&
           loops_dominates(plan->loops, block, plan->latch_dominator);
}

bool loop_plan_runs_before(const struct loop_plan *plan, uint64_t address,
                           const struct loop_exit *exit)
{
    return loops_dominates(plan->loops, block_at(plan, address), exit->from);
}
