#include "analyze/layout/type_users.h"

#include "base/number.h"
#include "flow/dependence.h"
#include "resolve/types/type_flow.h"
#include "resolve/user_code.h"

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
    struct misses misses;
    struct sampled_objects objects;
    const char *data, *holder, *srcline;
    uint64_t footprint;
    bool is_load;
};

struct code_position {
    const struct typed_function *function; /* NULL if it cannot be decoded */
    uint32_t header;                       /* of the user's loop, or NOT_FOUND */
    bool scans;
    bool rereads; /* one place in a loop, as a fill does its pattern */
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

void type_users_forget_recording(struct type_users *users)
{
    TABLE_FOR(struct touch, touch, &users->touches)
        sampled_objects_clear(&touch->objects);
    table_clear(&users->touches);
}

void type_users_clear(struct type_users *users)
{
    VEC_FOR(user, &users->all) {
        vec_clear(&user->bytes);
        sampled_objects_clear(&user->sampled);
    }
    vec_clear(&users->all);
    type_users_forget_recording(users);
}

/* Behind a lost index, the offset is that of the first element and not of the address. */
uint64_t type_place_object(const struct type_place *place, struct resolved_sample *resolved)
{
    const struct access *access = &resolved->sample->access;
    bool is_known = access->method != ADDRESS_UNKNOWN && !resolved_type(resolved)->at.stride;
    return is_known ? access->address - place->offset : 0;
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
    struct misses misses = misses_of_sample(resolved->sample, resolved->cost);
    misses_add(&touch->misses, misses);
    /* One instruction may serve a small array and a large one. */
    if (is_new || misses.missed_cost) {
        touch->data = resolved_data(resolved)->data;
        touch->holder = resolved_holder(resolved);
        touch->srcline = resolved_cited_line(resolved);
        touch->footprint = sample_estimate(resolved->sample).footprint;
    }
    uint64_t object = type_place_object(place, resolved);
    uint64_t space = (uint64_t)resolved->recording_index << 32 | resolved->sample->pid;
    if (object)
        sampled_objects_add(&touch->objects, object + space * HASH_MULTIPLIER);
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

/* A loop over an array inside an object is part of the visit to that object. */
static struct loop loop_over_objects(struct loop loop, uint32_t address, uint64_t object_size)
{
    for (; loop.header != NOT_FOUND; loop = loop_parent(loop)) {
        struct step step = step_of(loop, address);
        if (step.kind != STEP_CONSTANT || magnitude(step.bytes) >= object_size)
            break;
    }
    return loop;
}

/* The object at which a loop stops is used after it, as the entry that a search has found is. Then
 * the access counts for the loop, whether or not it is sure to have run. */
static bool belongs_to(struct loop user, uint32_t index, uint32_t address, uint64_t object_size,
                       bool has_run)
{
    struct loop own =
        loop_over_objects(loop_around(user.flow, user.loops, index), address, object_size);
    if (own.header == user.header)
        return has_run;
    bool is_outer =
        own.header == NOT_FOUND ||
        (user.header != NOT_FOUND && loops_contains(user.loops, own.header, user.header));
    return is_outer && depends_on_loop(user, address);
}

static void read_accesses(struct code_reading *reading, const struct typed_function *function,
                          struct loop loop, uint32_t index, bool has_run, unsigned depth)
{
    const struct instruction *instruction = &function->flow->graph->instructions.items[index];
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct memory_operand *access = &instruction->accesses[i];
        struct pointee at = pointee_of(reading->sampled, function, instruction, access->op);
        struct type_place place = known_types_place(reading->types, &at, access->width);
        if (place.type != reading->type ||
            !belongs_to(loop, index, function->flow->addresses[index][i], place.type->shape.size,
                        has_run))
            continue;
        add_bytes(reading->user, bytes_reached(&place, access->width, at.stride));
        reading->user->has_helper |= depth > 0;
    }
}

static void read_callee(struct code_reading *reading, const struct typed_function *function,
                        const struct instruction *instruction, unsigned depth)
{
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

/* Reads the accesses of a loop, or with NOT_FOUND of the function, that are sure to have run. */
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
    struct loop loop = {function->flow, &loops, header};
    for (uint32_t i = 0; i < graph->instructions.count; i++) {
        uint32_t block = graph->block_of[i];
        bool is_inside = header == NOT_FOUND || loops_contains(&loops, header, block);
        if (!is_inside || has_run[block])
            read_accesses(reading, function, loop, i, has_run[block], depth);
        if (has_run[block] && loops.header[block] == header)
            read_callee(reading, function, &graph->instructions.items[i], depth);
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
    uint32_t address = flow->addresses[index][0];
    struct loop innermost = loop_around(flow, &loops, index);
    position.header = loop_over_objects(innermost, address, reading->type->shape.size).header;
    position.rereads = innermost.header != NOT_FOUND && step_is_zero(step_of(innermost, address));
    position.scans =
        position.header != NOT_FOUND && loops_steps_evenly(&loops, flow, position.header, address);
    return position;
}

static void add_touch(struct type_users *users, const struct touch *touch,
                      struct code_reading reading)
{
    reading.type = touch->type;
    struct code_position position = position_of(&reading, touch->key.code);
    bool is_new = false;
    struct type_user *user = user_for(users, touch->key.code->label, position.header, &is_new);
    reading.user = user;
    if (is_new && position.function)
        read_code(&reading, position.function, position.header, 0);
    table_clear(&reading.visited);

    add_bytes(user, touch->bytes);
    user->has_loads |= touch->is_load && !position.rereads;
    amount_add(&user->amount, touch->amount);
    misses_add(&user->misses, touch->misses);
    VEC_FOR(id, &touch->objects.ids)
        sampled_objects_add(&user->sampled, *id);
    if (touch->amount.cost >= user->highest_cost) {
        user->data = touch->data;
        user->holder = touch->holder;
        user->footprint = touch->footprint;
        user->is_built_by_user = code_is_built_by_user(touch->key.code);
        user->highest_cost = touch->amount.cost;
        user->srcline = touch->srcline;
        user->scans = position.scans;
    }
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct type_user *a = left, *b = right;
    return COMPARE(b->amount.cost, a->amount.cost);
}

void type_users_end_recording(struct type_users *users, uint64_t size, struct known_types *types,
                              struct sampled_code *sampled, struct typed_functions *functions)
{
    struct code_reading reading = {.types = types,
                                   .sampled = sampled,
                                   .functions = functions,
                                   .visited = TABLE_OF(struct function_loops)};
    TABLE_FOR(struct touch, touch, &users->touches)
        add_touch(users, touch, reading);
    type_users_forget_recording(users);
    VEC_FOR(user, &users->all)
        user->objects = sampled_objects_population(&user->sampled, user->scans ? size : 0);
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
