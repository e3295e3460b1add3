#include "analyze/layout/type_users.h"

#include "flow/loops.h"
#include "resolve/types/type_flow.h"

#define MAX_CALL_DEPTH 2

struct sampled_instruction {
    struct code_place key;
};

struct function_loops {
    const struct typed_function *key;
    struct loops loops;
};

struct known_access {
    struct access_key {
        const struct instruction *instruction;
        uint64_t op;
    } key;
    struct pointee at;
};

struct touch {
    struct touch_key {
        struct code_names *code;
        uint64_t offset; /* with every index taken as 0 */
    } key;
    const struct known_type *type;
    struct range bytes;
    struct amount amount;
    bool is_load;
};

struct code_position {
    const struct typed_function *function; /* NULL if it cannot be decoded */
    uint32_t header;                       /* of the innermost loop, or NOT_FOUND */
    bool scans;
};

/** The reading of one user's code. */
struct code_reading {
    struct type_user *user;
    const struct known_type *type;
    struct known_types *types;
    struct sampled_code *sampled;
    struct typed_functions *functions;
    struct table visited; /* functions */
};

struct sampled_code sampled_code_make(void)
{
    return (struct sampled_code){TABLE_OF(struct sampled_instruction),
                                 TABLE_OF(struct function_loops), TABLE_OF(struct known_access)};
}

void sampled_code_clear(struct sampled_code *sampled)
{
    TABLE_FOR(struct function_loops, function, &sampled->loops)
        loops_clear(&function->loops);
    table_clear(&sampled->loops);
    table_clear(&sampled->sampled);
    table_clear(&sampled->accesses);
}

void sampled_code_add(struct sampled_code *sampled, struct resolved_sample *resolved)
{
    const struct code_names *code = resolved_code(resolved);
    table_insert(&sampled->sampled, &(struct code_place){code->binary, code->address}, NULL);
}

static struct loops loops_of(struct sampled_code *sampled, const struct typed_function *function)
{
    bool is_new = false;
    struct function_loops *known = table_insert(&sampled->loops, &function, &is_new);
    if (is_new)
        known->loops = loops_find(function->flow->graph);
    return known->loops;
}

struct type_users type_users_make(void)
{
    return (struct type_users){.touches = TABLE_OF(struct touch)};
}

void type_users_clear(struct type_users *users)
{
    VEC_FOR(user, &users->all)
        vec_clear(&user->bytes);
    vec_clear(&users->all);
    table_clear(&users->touches);
}

/* An access with an index may reach all of its array. */
static struct range bytes_reached(const struct type_place *place, unsigned width, bool is_indexed)
{
    if (is_indexed && place->in_shape.array_end)
        return (struct range){place->in_shape.array_start, place->in_shape.array_end};
    return (struct range){place->offset, place->offset + MAX(width, 1)};
}

void type_users_add(struct type_users *users, struct resolved_sample *resolved,
                    const struct type_place *place)
{
    const struct access *access = &resolved->sample->access;
    bool is_new = false;
    struct touch *touch =
        table_insert(&users->touches,
                     &(struct touch_key){resolved_code(resolved), place->in_shape.offset}, &is_new);
    bool has_moved = !is_new && touch->bytes.start != place->offset;
    if (is_new || has_moved)
        touch->bytes =
            bytes_reached(place, access->width,
                          has_moved || resolved_type(resolved)->at.stride || !access->width);
    touch->type = place->type;
    touch->is_load |= access->op != OP_STORE;
    amount_add_sample(&touch->amount, resolved);
}

static void add_bytes(struct type_user *user, struct range bytes)
{
    size_t first = 0;
    while (first < user->bytes.count && user->bytes.items[first].end < bytes.start)
        first++;
    while (first < user->bytes.count && user->bytes.items[first].start <= bytes.end) {
        bytes.start = MIN(bytes.start, user->bytes.items[first].start);
        bytes.end = MAX(bytes.end, user->bytes.items[first].end);
        vec_remove(&user->bytes, first, 1);
    }
    vec_insert(&user->bytes, first, bytes);
}

static void read_code(struct code_reading *reading, const struct typed_function *function,
                      uint32_t header, unsigned depth);

/* One loop is read again for each type that it uses. */
static struct pointee pointee_of(struct sampled_code *sampled,
                                 const struct typed_function *function,
                                 const struct instruction *instruction, enum access_op op)
{
    bool is_new = false;
    struct known_access *known =
        table_insert(&sampled->accesses, &(struct access_key){instruction, op}, &is_new);
    if (is_new)
        known->at = type_flow_of_access(function, instruction->address, op);
    return known->at;
}

static void read_instruction(struct code_reading *reading, const struct typed_function *function,
                             const struct instruction *instruction, unsigned depth)
{
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        struct pointee at = pointee_of(reading->sampled, function, instruction, access->op);
        struct type_place place = known_types_place(reading->types, &at, access->width);
        if (place.type != reading->type)
            continue;
        add_bytes(reading->user, bytes_reached(&place, access->width, at.stride));
        reading->user->has_helper |= depth > 0;
    }
    if (instruction->flow != FLOW_CALL || !instruction->target || depth == MAX_CALL_DEPTH)
        return;
    const struct typed_function *callee =
        typed_functions_find(reading->functions, function->binary, instruction->target);
    if (callee)
        read_code(reading, callee, NOT_FOUND, depth + 1);
}

static bool is_sampled(const struct sampled_code *sampled, const struct typed_function *function,
                       const struct block *block)
{
    const struct instruction *instructions = function->flow->graph->instructions.items;
    for (uint32_t i = block->first; i < block->end; i++) {
        if (table_find(&sampled->sampled,
                       &(struct code_place){function->binary, instructions[i].address}))
            return true;
    }
    return false;
}

/* The block from which the loop goes round again, or NOT_FOUND if there are several. */
static uint32_t sole_latch(const struct flow_graph *graph, const struct loops *loops,
                           uint32_t header)
{
    const struct block *block = &graph->blocks.items[header];
    uint32_t latch = NOT_FOUND, count = 0;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        if (loops_dominates(loops, header, block_edges(graph, block)[i].from)) {
            latch = block_edges(graph, block)[i].from;
            count++;
        }
    }
    return count == 1 ? latch : NOT_FOUND;
}

/* Reads the blocks of a loop, or with NOT_FOUND those outside any, that are sure to have run. */
static void read_code(struct code_reading *reading, const struct typed_function *function,
                      uint32_t header, unsigned depth)
{
    const struct flow_graph *graph = function->flow->graph;
    bool is_new = false;
    table_insert(&reading->visited, &function, &is_new);
    if (!is_new || !function->vars)
        return;
    struct loops loops = loops_of(reading->sampled, function);
    uint32_t certain = header == NOT_FOUND ? 0 : sole_latch(graph, &loops, header);
    OWNED_MEMORY bool *has_run = allocate(graph->blocks.count, sizeof *has_run);
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        if (i != certain && !is_sampled(reading->sampled, function, &graph->blocks.items[i]))
            continue;
        for (uint32_t at = i; at != NOT_FOUND && !has_run[at]; at = loops.dominator[at])
            has_run[at] = true;
    }
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        const struct block *block = &graph->blocks.items[i];
        if (!has_run[i] || loops.header[i] != header)
            continue;
        for (uint32_t j = block->first; j < block->end; j++)
            read_instruction(reading, function, &graph->instructions.items[j], depth);
    }
}

static struct type_user *user_for(struct type_users *users, const char *function, uint32_t loop,
                                  bool *is_new)
{
    VEC_FOR(user, &users->all) {
        if (user->function == function && user->loop == loop)
            return user;
    }
    *is_new = true;
    vec_push(&users->all, (struct type_user){function, .is_loop = loop != NOT_FOUND, .loop = loop});
    return vec_last(&users->all);
}

static struct code_position position_of(const struct code_reading *reading,
                                        const struct code_names *code)
{
    struct code_position position = {.header = NOT_FOUND};
    const struct typed_function *function =
        code->binary ? typed_functions_find(reading->functions, code->binary, code->address) : NULL;
    uint32_t index = function ? flow_graph_find(function->flow->graph, code->address) : NOT_FOUND;
    if (!function || index == NOT_FOUND)
        return position;
    const struct dataflow *flow = function->flow;
    struct loops loops = loops_of(reading->sampled, function);
    position.function = function;
    position.header = loops.header[flow->graph->block_of[index]];
    position.scans = position.header != NOT_FOUND &&
                     flow->graph->instructions.items[index].access_count &&
                     loops_steps_evenly(&loops, flow, position.header, flow->addresses[index][0]);
    return position;
}

static void add_touch(struct type_users *users, const struct touch *touch,
                      struct code_reading reading)
{
    struct code_position position = position_of(&reading, touch->key.code);
    bool is_new = false;
    struct type_user *user = user_for(users, touch->key.code->label, position.header, &is_new);
    reading.user = user;
    reading.type = touch->type;
    if (is_new && position.function)
        read_code(&reading, position.function, position.header, 0);
    table_clear(&reading.visited);

    add_bytes(user, touch->bytes);
    user->has_loads |= touch->is_load;
    amount_add(&user->amount, touch->amount);
    if (touch->amount.cost >= user->highest_cost) {
        user->highest_cost = touch->amount.cost;
        user->srcline = code_srcline(touch->key.code);
        user->scans = position.scans;
    }
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct type_user *a = left, *b = right;
    return COMPARE(b->amount.cost, a->amount.cost);
}

void type_users_end_recording(struct type_users *users, struct known_types *types,
                              struct sampled_code *sampled, struct typed_functions *functions)
{
    struct code_reading reading = {.types = types,
                                   .sampled = sampled,
                                   .functions = functions,
                                   .visited = TABLE_OF(struct function_loops)};
    TABLE_FOR(struct touch, touch, &users->touches)
        add_touch(users, touch, reading);
    table_clear(&users->touches);
    vec_sort(&users->all, by_falling_cost);
}

bool type_user_touches(const struct type_user *user, uint64_t offset, uint64_t size)
{
    VEC_FOR(bytes, &user->bytes) {
        if (bytes->start < offset + size && offset < bytes->end)
            return true;
    }
    return false;
}

uint64_t type_user_byte_count(const struct type_user *user)
{
    uint64_t count = 0;
    VEC_FOR(bytes, &user->bytes)
        count += bytes->end - bytes->start;
    return count;
}
