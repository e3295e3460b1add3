/* Looks at cycles of instructions and not at natural loops, because a compiler gives a spin-wait
 * the same header as the loop that starts with it. */
#include "flow/spin_wait.h"

#include "flow/loops.h"

#define MAX_CYCLE 40
#define MAX_DECODED 120
/* A value that is merely an iteration or two old is no state. */
#define PASSES 3
/* A set of locations has a bit for each register, the flags, and some stack slots. */
#define FLAGS_BIT (UINT64_C(1) << MAX_REGISTERS)
#define MAX_SLOTS (63 - MAX_REGISTERS)

/** What an instruction does to sets of locations. */
struct transfer {
    uint64_t inputs, address_inputs, outputs;
};

struct search {
    struct binary *binary;
    const struct flow_graph *graph; /* saves decoding, unless it is NULL */
    struct instruction path[MAX_CYCLE];
    struct transfer transfers[MAX_CYCLE];
    unsigned length, decoded;
    struct address_form slots[MAX_SLOTS];
    unsigned slot_count;
    enum spinning found;
    bool may_spin;              /* a cycle does, unless another of its branches leads to work */
    uint64_t idle[MAX_DECODED]; /* the instructions of all cycles that do no work */
    unsigned idle_count;
};

static bool is_in_frame(struct binary *binary, uint64_t pc, const struct address_form *at)
{
    const struct arch *arch = binary->arch;
    if (at->index != NO_REGISTER || (at->base != arch->sp && at->base != arch->fp))
        return false;
    if (at->base == arch->sp)
        return true;
    const struct frame_rule *rule = binary_frame_rule(binary, pc);
    return rule && rule->has_plain_cfa &&
           arch_register_from_dwarf(arch, rule->cfa_register) == arch->fp;
}

/* 0 for other memory. */
static uint64_t slot_bit(struct search *search, uint64_t pc, const struct address_form *at)
{
    if (!is_in_frame(search->binary, pc, at))
        return 0;
    unsigned slot = 0;
    while (slot < search->slot_count && (search->slots[slot].base != at->base ||
                                         search->slots[slot].displacement != at->displacement))
        slot++;
    if (slot == MAX_SLOTS)
        return 0;
    search->slots[slot] = *at;
    search->slot_count = MAX(search->slot_count, slot + 1);
    return FLAGS_BIT << (slot + 1);
}

/* Of the instructions that the model does not describe, those that set one register are taken to
 * depend on nothing else. Vector arithmetic sets none, and a system call several. */
static bool is_understood(const struct instruction *instruction)
{
    if (instruction->flow != FLOW_NEXT)
        return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
    return instruction->effect_count || instruction->is_padding ||
           instruction->purpose == PURPOSE_SPIN_HINT || instruction->purpose == PURPOSE_EXCHANGE ||
           __builtin_popcountll(instruction->clobbers) == 1;
}

/* False if the instruction does work that lasts. */
static bool find_transfer(struct search *search, const struct instruction *instruction,
                          struct transfer *out)
{
    const struct effect *effect = &instruction->effects[0];
    bool is_constant = instruction->effect_count && effect->operation == OPERATION_COPY &&
                       effect->a.kind == OPERAND_CONSTANT;
    bool reads_flags = instruction->effect_count
                           ? effect->operation == OPERATION_SELECT
                           : !instruction->reads && !instruction->access_count;
    *out = (struct transfer){.inputs = (is_constant ? 0 : instruction->reads) |
                                       (reads_flags ? FLAGS_BIT : 0),
                             .outputs = instruction_written_registers(instruction) |
                                        (instruction->flags_change == FLAGS_KEPT ? 0 : FLAGS_BIT)};
    if (!is_understood(instruction) || out->outputs & REGISTER_BIT(search->binary->arch->sp))
        return false;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        uint64_t slot = slot_bit(search, instruction->address, &access->at);
        if (access->op & OP_STORE && !slot && instruction->purpose != PURPOSE_EXCHANGE)
            return false;
        out->address_inputs |= REGISTER_BIT(access->at.base) | REGISTER_BIT(access->at.index);
        out->inputs |= access->op & OP_LOAD ? slot : 0;
        out->outputs |= access->op & OP_STORE ? slot : 0;
    }
    return true;
}

/** What one way round a loop consists of. */
struct cycle {
    unsigned branches, accesses, exchanges;
    bool has_hint;
    bool has_state;      /* some value is computed from its own earlier one */
    bool moves;          /* so is an address */
    bool tests_exchange; /* a branch depends on what an exchange found */
};

static uint64_t propagated(uint64_t set, const struct transfer *transfer)
{
    bool is_reached = set & (transfer->inputs | transfer->address_inputs);
    return is_reached ? set | transfer->outputs : set & ~transfer->outputs;
}

static struct cycle describe_cycle(const struct search *search)
{
    struct cycle cycle = {0};
    uint64_t varying = 0, exchanged = 0;
    for (unsigned i = 0; i < search->length; i++) {
        const struct instruction *instruction = &search->path[i];
        cycle.branches += instruction->flow == FLOW_BRANCH;
        cycle.accesses += instruction->access_count;
        cycle.exchanges += instruction->purpose == PURPOSE_EXCHANGE;
        cycle.has_hint |= instruction->purpose == PURPOSE_SPIN_HINT;
        varying |= search->transfers[i].outputs;
    }
    for (unsigned pass = 1; pass <= PASSES; pass++) {
        for (unsigned i = 0; i < search->length; i++) {
            const struct transfer *transfer = &search->transfers[i];
            bool is_exchange = search->path[i].purpose == PURPOSE_EXCHANGE;
            cycle.moves |= pass == PASSES && varying & transfer->address_inputs;
            cycle.tests_exchange |=
                search->path[i].flow == FLOW_BRANCH && exchanged & transfer->inputs;
            varying = is_exchange ? varying & ~transfer->outputs : propagated(varying, transfer);
            varying &= ~FLAGS_BIT; /* who reads them is only a guess */
            exchanged =
                is_exchange ? exchanged | transfer->outputs : propagated(exchanged, transfer);
        }
    }
    cycle.has_state = varying != 0;
    return cycle;
}

static bool is_idle(const struct search *search, uint64_t address)
{
    for (unsigned i = 0; i < search->idle_count; i++) {
        if (search->idle[i] == address)
            return true;
    }
    return false;
}

/* With a spin hint, state is a count of the tries or a back-off. */
static void judge_cycle(struct search *search)
{
    struct cycle cycle = describe_cycle(search);
    if (cycle.moves || (!cycle.has_hint && (cycle.has_state || !cycle.accesses)))
        return;
    if (cycle.exchanges && (cycle.exchanges > 1 || !cycle.tests_exchange))
        return;
    if (search->path[0].purpose == PURPOSE_EXCHANGE)
        search->found = SPINS_ON_FAILURE;
    else if (!cycle.exchanges && (cycle.has_hint || cycle.branches == 1))
        search->found = SPINS_ALWAYS;
    search->may_spin |= !cycle.exchanges;
    for (unsigned i = 0; i < search->length; i++) {
        if (!is_idle(search, search->path[i].address))
            search->idle[search->idle_count++] = search->path[i].address;
    }
}

static void walk(struct search *search, uint64_t address)
{
    for (unsigned i = 0; i < search->length; i++) {
        if (search->path[i].address != address)
            continue;
        if (!i)
            judge_cycle(search);
        return;
    }
    if (search->found || search->length == MAX_CYCLE || search->decoded == MAX_DECODED)
        return;
    search->decoded++;
    struct instruction *instruction = &search->path[search->length];
    uint32_t known = search->graph ? flow_graph_find(search->graph, address) : NOT_FOUND;
    if (known != NOT_FOUND)
        *instruction = search->graph->instructions.items[known];
    else
        search->binary->arch->decode(binary_bytes_at(search->binary, address), address,
                                     instruction);
    if (!search->length && instruction->purpose == PURPOSE_SPIN_HINT)
        search->found = SPINS_ALWAYS;
    if (!find_transfer(search, instruction, &search->transfers[search->length]))
        return;
    search->length++;
    if (instruction->flow != FLOW_NEXT)
        walk(search, instruction->target);
    if (instruction->flow != FLOW_JUMP)
        walk(search, address + instruction->length);
    search->length--;
}

/* Tells `while (!ready && !stop);` from `while (!stop) if (ready) work();`. */
static bool fills_loop(const struct search *search, const struct flow_graph *graph)
{
    uint32_t first = flow_graph_find(graph, search->idle[0]);
    if (first == NOT_FOUND)
        return false;
    SCOPED(loops) loops = loops_find(graph);
    uint32_t header = loops.header[graph->block_of[first]];
    for (size_t i = 0; i < graph->instructions.count; i++) {
        if ((loops.header[graph->block_of[i]] == header) !=
            is_idle(search, graph->instructions.items[i].address))
            return false;
    }
    return true;
}

enum spinning spinning_at(struct code_cache *cache, struct binary *binary, uint64_t address)
{
    if (!binary->arch)
        return SPINS_NEVER;
    struct search search = {binary, .graph = code_cache_built_graph(cache, binary, address)};
    walk(&search, address);
    if (search.found || !search.may_spin)
        return search.found;
    const struct function_code *function = code_cache_function(cache, binary, address);
    return function && fills_loop(&search, &function->graph) ? SPINS_ALWAYS : SPINS_NEVER;
}

bool spinning_has_failed(const struct binary *binary, uint64_t address,
                         const struct registers *registers)
{
    struct instruction exchange;
    binary->arch->decode(binary_bytes_at(binary, address), address, &exchange);
    return registers->state == REGISTERS_AFTER &&
           binary->arch->exchange_failed(&exchange, registers);
}
