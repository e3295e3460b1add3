#include "resolve/types/type_seeds.h"

#include "base/number.h"
#include "flow/slot_sources.h"
#include "resolve/go_slots.h"

#define MAX_BLOCKS_SEARCHED 128
/* A decoded instruction and its values take about 500 bytes. */
#define MAX_NEW_INSTRUCTIONS 16384
/* A function this long is likely to be sampled again, and costly to type again. */
#define KEPT_FUNCTION_INSTRUCTIONS 4096
#define MAX_KEPT_INSTRUCTIONS 131072

struct cached_function {
    struct function_code *key;
    struct typed_function *function; /* NULL after it has been dropped */
};

struct holding_seed {
    struct holding_key {
        uint32_t seed, block;
    } key;
    bool holds;
};

struct typed_functions {
    struct code_cache *code;
    struct table functions;
    /* Those that have been typed only once so far, and are still held. */
    VEC(struct function_code *) new_ones;
    size_t new_instructions;
    size_t kept_instructions; /* of those that are kept for their length */
};

/** A piece of a variable that is in a register, in the frame, or behind pointers from either. */
struct holder {
    uint64_t start_pc;
    struct dwarfvars_live live;
    uint8_t reg; /* NO_REGISTER for the CFA */
    struct pointee pointee;
    size_t latest_seed;           /* one more than its index */
    struct dwarfvars_loads loads; /* none unless it is behind pointers */
    uint64_t end_pc;
    uint32_t first_loaded; /* the value that the first of them last gave */
};

struct sweep {
    struct typed_function *function;
    const struct arch *arch;
    VEC(struct holder) holders; /* by start */
    size_t started;
    VEC(struct holder *) active;
};

static void sweep_clear(struct sweep *sweep)
{
    vec_clear(&sweep->holders);
    vec_clear(&sweep->active);
}

struct pointee pointee_held_in(struct dwarfvars *vars, const struct dwarfvars_variable *variable,
                               uint64_t offset)
{
    const struct dwarfvars_type *type = variable->type;
    if (type && (type_is_aggregate(type) || type->kind == DWARFVARS_ARRAY))
        return pointee_loaded(pointee_normalized(pointee_in_object(vars, type, (int64_t)offset)));
    return offset ? NO_POINTEE : pointee_of_pointer(vars, type);
}

/* What the register that a piece is based on points to; not normalized. */
static struct pointee pointee_of_register_piece(struct dwarfvars *vars,
                                                const struct dwarfvars_live *live)
{
    const struct dwarfvars_piece *piece = live->piece;
    struct pointee pointee = NO_POINTEE;
    if (piece->storage == DWARFVARS_IN_MEMORY)
        pointee = pointee_in_variable(vars, live->variable->type, (int64_t)piece->offset);
    else if (piece->size == POINTER_BYTES)
        pointee = pointee_held_in(vars, live->variable, piece->offset);
    pointee.offset = wrapping_sum(pointee.offset, -(uint64_t)piece->displacement);
    return pointee;
}

static void add_holder(struct sweep *sweep, struct dwarfvars_live live)
{
    const struct dwarfvars_piece *piece = live.piece;
    struct holder holder = {piece->start_pc, live, NO_REGISTER, .pointee = NO_POINTEE};
    holder.end_pc = piece_true_end(sweep->function->flow, sweep->function->vars, &live);
    struct dwarfvars_loads loads;
    int64_t addend = 0;
    if (dwarfvars_piece_loads_plus(piece, &loads, &addend) &&
        loads.base_register < sweep->arch->dwarf_register_count) {
        holder.loads = loads;
        if (loads.base == DWARFVARS_BASE_REGISTER)
            holder.reg = sweep->arch->dwarf_registers[loads.base_register];
        holder.pointee =
            pointee_in_variable(sweep->function->vars, live.variable->type,
                                wrapping_sum((int64_t)piece->offset, -(uint64_t)addend));
    } else if (piece->base == DWARFVARS_BASE_REGISTER &&
               piece->base_register < sweep->arch->dwarf_register_count) {
        holder.reg = sweep->arch->dwarf_registers[piece->base_register];
        holder.pointee = pointee_of_register_piece(sweep->function->vars, &live);
    }
    /* Other variables may be said to be wherever their value was copied from. */
    if (piece->storage == DWARFVARS_IN_MEMORY && live.variable->type->kind == DWARFVARS_ARRAY)
        holder.pointee.local = live.variable;
    if (holder.pointee.type ||
        (piece->base == DWARFVARS_BASE_CFA && piece->storage == DWARFVARS_IN_MEMORY))
        vec_push(&sweep->holders, holder);
}

static void find_holders(struct sweep *sweep, uint64_t address)
{
    struct dwarfvars *vars = sweep->function->vars;
    struct dwarfvars_live live;
    for (size_t i = 0; (live.variable = dwarfvars_variable_in(vars, address, i)); i++) {
        const struct dwarfvars_type *type = live.variable->type;
        if (!type || type->kind == DWARFVARS_INTEGER || type->kind == DWARFVARS_FLOAT)
            continue;
        for (size_t j = 0; (live.piece = dwarfvars_piece_of(vars, live.variable, j)); j++)
            add_holder(sweep, live);
    }
    vec_sort_by_key(&sweep->holders);
}

static void advance_to(struct sweep *sweep, uint64_t pc)
{
    for (; sweep->started < sweep->holders.count &&
           sweep->holders.items[sweep->started].start_pc <= pc;
         sweep->started++)
        vec_push(&sweep->active, &sweep->holders.items[sweep->started]);
    size_t kept = 0;
    VEC_FOR(holder, &sweep->active) {
        if (pc < (*holder)->end_pc)
            sweep->active.items[kept++] = *holder;
    }
    sweep->active.count = kept;
}

/* Where a piece, or the first pointer to it, stands in the frame; or NO_OFFSET. */
static int32_t frame_offset_of_holder(const struct sweep *sweep, const struct holder *holder,
                                      struct frame_position position)
{
    struct address_form form = {holder->loads.count ? holder->loads.displacements[0]
                                                    : holder->live.piece->displacement,
                                .base = holder->reg};
    if (holder->reg == NO_REGISTER) {
        position.sp = arch_call_push_bytes(sweep->arch);
        form.base = sweep->arch->sp;
    }
    return frame_offset_of(sweep->arch, position, &form);
}

int32_t frame_offset_of_piece(const struct dataflow *flow, const struct dwarfvars_piece *piece,
                              uint32_t instruction)
{
    const struct arch *arch = flow->graph->arch;
    struct holder holder = {.live.piece = piece, .reg = NO_REGISTER};
    if (piece->base == DWARFVARS_BASE_REGISTER && piece->base_register < arch->dwarf_register_count)
        holder.reg = arch->dwarf_registers[piece->base_register];
    if (piece->storage != DWARFVARS_IN_MEMORY ||
        (holder.reg == NO_REGISTER && piece->base != DWARFVARS_BASE_CFA))
        return NO_OFFSET;
    return frame_offset_of_holder(&(struct sweep){.arch = arch}, &holder,
                                  flow->frame.before[instruction]);
}

static struct seed_variable variable_of(const struct holder *holder)
{
    const struct dwarfvars_piece *piece = holder->live.piece;
    return (struct seed_variable){holder->live.variable, piece->offset,
                                  .is_address = piece->storage == DWARFVARS_IN_MEMORY};
}

static void seed_registers(struct sweep *sweep, uint32_t index, const uint32_t *state)
{
    struct typed_function *function = sweep->function;
    VEC_FOR(active, &sweep->active) {
        struct holder *holder = *active;
        if (holder->reg == NO_REGISTER || holder->loads.count || !state[holder->reg] ||
            frame_offset_of_holder(sweep, holder, function->flow->frame.before[index]) != NO_OFFSET)
            continue;
        struct seed *latest =
            holder->latest_seed ? &function->seeds.items[holder->latest_seed - 1] : NULL;
        if (latest && latest->value == state[holder->reg] && latest->end == index) {
            latest->end++;
        } else {
            vec_push(&function->seeds, (struct seed){state[holder->reg], index, index + 1,
                                                     holder->pointee, variable_of(holder)});
            holder->latest_seed = function->seeds.count;
        }
    }
}

/* Seeds the value that an instruction moves to or from a variable in the frame. */
static void seed_frame_access(struct sweep *sweep, uint32_t index,
                              const struct memory_operand *access, uint32_t value)
{
    struct typed_function *function = sweep->function;
    struct frame_position position = function->flow->frame.before[index];
    int32_t offset = frame_offset_of(sweep->arch, position, &access->at);
    if (!value || offset == NO_OFFSET || access->width != POINTER_BYTES)
        return;
    VEC_FOR(active, &sweep->active) {
        const struct dwarfvars_live *live = &(*active)->live;
        int32_t start = frame_offset_of_holder(sweep, *active, position);
        uint64_t distance = (uint64_t)((int64_t)offset - start);
        if (live->piece->storage != DWARFVARS_IN_MEMORY || (*active)->loads.count ||
            start == NO_OFFSET || distance >= live->piece->size)
            continue;
        struct pointee pointee =
            pointee_held_in(function->vars, live->variable, live->piece->offset + distance);
        if (pointee.type)
            vec_push(&function->seeds,
                     (struct seed){
                         value,
                         index,
                         index + 1,
                         pointee,
                         {live->variable, live->piece->offset + distance, .is_in_frame = true}});
    }
}

static bool is_first_load(const struct sweep *sweep, const struct holder *holder, uint32_t index,
                          const struct address_form *at)
{
    const struct dataflow *flow = sweep->function->flow;
    int32_t slot = frame_offset_of_holder(sweep, holder, flow->frame.before[index]);
    if (slot != NO_OFFSET)
        return slot == frame_offset_of(sweep->arch, flow->frame.before[index], at);
    return at->base == holder->reg && at->displacement == holder->loads.displacements[0];
}

/* Seeds a loaded value that is the address of a variable. `base` was in the base register. */
static void seed_load(struct sweep *sweep, uint32_t index, const struct memory_operand *access,
                      uint32_t base, uint32_t value)
{
    struct typed_function *function = sweep->function;
    if (!base || !value || access->width != POINTER_BYTES || access->at.index != NO_REGISTER)
        return;
    VEC_FOR(active, &sweep->active) {
        struct holder *holder = *active;
        bool is_first = holder->loads.count && is_first_load(sweep, holder, index, &access->at);
        bool is_second = holder->loads.count > 1 && base == holder->first_loaded &&
                         access->at.displacement == holder->loads.displacements[1];
        if (is_first)
            holder->first_loaded = value;
        if (holder->loads.count == 1 ? is_first : is_second)
            vec_push(&function->seeds,
                     (struct seed){value, index, index + 1, holder->pointee, variable_of(holder)});
    }
}

/* Takes the state after the instruction. */
static uint32_t loaded_value(const struct dataflow *flow, const struct effect *effect,
                             const uint32_t *state)
{
    if (effect->target >= TARGET_FLAGS)
        return NO_VALUE;
    if (effect->operation == OPERATION_COPY)
        return effect->a.kind == OPERAND_LOADED ? state[effect->target] : NO_VALUE;
    const struct value *result = &flow->values.items[state[effect->target]];
    return effect->b.kind == OPERAND_LOADED && result->kind == VALUE_OPERATION ? result->b
                                                                               : NO_VALUE;
}

/* A load reads what the slot held before it, and a store decides what it holds afterwards. */
static void seed_accesses(struct sweep *sweep, uint32_t index, uint32_t *state)
{
    const struct dataflow *flow = sweep->function->flow;
    const struct instruction *instruction = &flow->graph->instructions.items[index];
    uint32_t stored[MAX_EFFECTS] = {0};
    for (unsigned i = 0; i < instruction->effect_count; i++)
        stored[i] = dataflow_stored_value(&instruction->effects[i], state);
    uint8_t reg = instruction->access_count ? instruction->accesses[0].at.base : NO_REGISTER;
    uint32_t base = reg == NO_REGISTER ? NO_VALUE : state[reg];
    dataflow_step(flow, index, state);
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        struct memory_operand part;
        if (stored[i] && effect_store(instruction, effect, &part)) {
            advance_to(sweep, instruction->address + instruction->length);
            seed_frame_access(sweep, index, &part, stored[i]);
        } else if (effect_load(instruction, effect, &part)) {
            seed_load(sweep, index, &part, base, loaded_value(flow, effect, state));
            seed_frame_access(sweep, index, &part, loaded_value(flow, effect, state));
        }
    }
}

static void sweep_block(struct sweep *sweep, const struct block *block)
{
    const struct dataflow *flow = sweep->function->flow;
    OWNED_MEMORY uint32_t *state = dataflow_state(flow, block->first, false);
    for (uint32_t i = block->first; i < block->end; i++) {
        advance_to(sweep, flow->graph->instructions.items[i].address);
        seed_registers(sweep, i, state);
        seed_accesses(sweep, i, state);
    }
}

static int by_value(const void *left, const void *right)
{
    const struct seed *a = left, *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->first, b->first);
}

static void find_seeds(struct typed_function *function, uint64_t address)
{
    const struct flow_graph *graph = function->flow->graph;
    SCOPED(sweep) sweep = {.function = function, .arch = graph->arch};
    find_holders(&sweep, address);
    VEC_FOR(block, &graph->blocks) {
        if (sweep.holders.count && block->first < block->end)
            sweep_block(&sweep, block);
    }
    vec_sort(&function->seeds, by_value);
    size_t values = function->flow->values.count;
    if (function->seeds.count)
        function->first_seeds = allocate(values + 1, sizeof *function->first_seeds);
    for (size_t value = 0, seed = 0; function->first_seeds && value <= values; value++) {
        while (seed < function->seeds.count && function->seeds.items[seed].value < value)
            seed++;
        function->first_seeds[value] = (uint32_t)seed;
    }
}

struct typed_functions *typed_functions_new(void)
{
    struct typed_functions *cache = NEW(struct typed_functions);
    *cache =
        (struct typed_functions){code_cache_new(), .functions = TABLE_OF(struct cached_function)};
    return cache;
}

static void typed_function_free(struct typed_function *function)
{
    if (!function)
        return;
    vec_clear(&function->seeds);
    free(function->first_seeds);
    table_clear(&function->answers->holding_seeds);
    table_clear(&function->answers->typed_values);
    free(function->answers->slot_sources);
    free(function->answers);
    free(function->is_reached);
    free(function);
}

void typed_functions_free(struct typed_functions *cache)
{
    if (!cache)
        return;
    TABLE_FOR(struct cached_function, cached, &cache->functions)
        typed_function_free(cached->function);
    vec_clear(&cache->new_ones);
    table_clear(&cache->functions);
    code_cache_free(cache->code);
    free(cache);
}

struct code_cache *typed_functions_code(struct typed_functions *cache)
{
    return cache->code;
}

static void admit(struct typed_functions *cache, struct function_code *code)
{
    size_t length = code->graph.instructions.count;
    if (length >= KEPT_FUNCTION_INSTRUCTIONS &&
        cache->kept_instructions + length <= MAX_KEPT_INSTRUCTIONS) {
        cache->kept_instructions += length;
    } else {
        vec_push(&cache->new_ones, code);
        cache->new_instructions += length;
    }
}

const struct typed_function *typed_functions_find(struct typed_functions *cache,
                                                  struct binary *binary, uint64_t address)
{
    struct function_code *code = code_cache_function(cache->code, binary, address);
    if (!code)
        return NULL;
    bool is_new = false;
    struct cached_function *cached = table_insert(&cache->functions, &code, &is_new);
    if (is_new)
        admit(cache, code);
    if (!cached->function) {
        cached->function = NEW(struct typed_function);
        *cached->function = (struct typed_function){binary, binary_variables(binary),
                                                    .flow = function_code_dataflow(code),
                                                    .answers = NEW(struct function_answers)};
        *cached->function->answers = (struct function_answers){
            TABLE_OF(struct holding_seed), .typed_values = TABLE_OF(struct typed_value)};
        if (cached->function->vars)
            find_seeds(cached->function, code->bounds.start);
    }
    return cached->function;
}

void typed_functions_trim(struct typed_functions *cache)
{
    if (cache->new_instructions <= MAX_NEW_INSTRUCTIONS || cache->new_ones.count < 2)
        return;
    struct function_code *latest = vec_pop(&cache->new_ones);
    while (cache->new_ones.count) {
        struct cached_function *cached =
            table_insert(&cache->functions, &vec_pop(&cache->new_ones), NULL);
        typed_function_free(TAKE(cached->function));
        function_code_drop(cached->key);
    }
    vec_push(&cache->new_ones, latest);
    cache->new_instructions = latest->graph.instructions.count;
}

const uint32_t *typed_function_slot_sources(const struct typed_function *function)
{
    if (!function->answers->slot_sources)
        function->answers->slot_sources = slot_sources_find(function->flow);
    return function->answers->slot_sources;
}

const struct seed *typed_function_seeds(const struct typed_function *function, uint32_t value,
                                        size_t *count)
{
    const uint32_t *first = function->first_seeds;
    *count = first ? first[value + 1] - first[value] : 0;
    return *count ? function->seeds.items + first[value] : NULL;
}

static bool overlaps(const struct seed *seed, const struct block *block)
{
    return block->first < seed->end && seed->first < block->end;
}

/* Walks back from a block, looking for a way to the value's birth that misses the seed. */
static bool is_on_every_way(const struct flow_graph *graph, const struct seed *seed, uint32_t birth,
                            uint32_t start)
{
    uint32_t queue[MAX_BLOCKS_SEARCHED];
    queue[0] = start;
    OWNED_MEMORY bool *is_queued = allocate(graph->blocks.count, sizeof *is_queued);
    is_queued[queue[0]] = true;
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct block *block = &graph->blocks.items[queue[next]];
        if (overlaps(seed, block))
            continue;
        if (queue[next] == birth || block->is_entry || !block->edge_count ||
            block->edge_count > MAX_BLOCKS_SEARCHED - count)
            return false;
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t from = block_edges(graph, block)[i].from;
            if (!is_queued[from])
                queue[count++] = from;
            is_queued[from] = true;
        }
    }
    return true;
}

bool seed_holds_at(const struct typed_function *function, const struct seed *seed,
                   uint32_t instruction)
{
    const struct flow_graph *graph = function->flow->graph;
    uint32_t birth = graph->block_of[function->flow->values.items[seed->value].instruction];
    if (overlaps(seed, &graph->blocks.items[birth]))
        return true;
    struct holding_key key = {(uint32_t)(seed - function->seeds.items),
                              graph->block_of[instruction]};
    bool is_new = false;
    struct holding_seed *known = table_insert(&function->answers->holding_seeds, &key, &is_new);
    if (is_new)
        known->holds = is_on_every_way(graph, seed, birth, key.block);
    return known->holds;
}
