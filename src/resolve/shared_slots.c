#include "resolve/shared_slots.h"

#include "base/table.h"
#include "base/text.h"
#include "resolve/go_slots.h"

/** A variable that holds the byte in question. */
struct tenant {
    struct dwarfvars_overlap at;
    bool is_possible;
    bool precedes; /* its code leads straight to the pc */
    bool is_first; /* on some path from the function's entry */
};

/** The first tenant is the one whose scope DWARF gives the pc to. */
struct slot_query {
    struct dwarfvars *vars;
    struct binary *binary;
    uint64_t pc;
    const struct function_code *function;
    VEC(struct tenant) tenants;
};

struct known_slot {
    struct slot_key {
        struct code_place code;
        const struct dwarfvars_variable *variable;
        uint64_t first_byte; /* of those that the same variables hold */
    } key;
    struct alternatives alternatives;
};

struct known_piece {
    const struct dwarfvars_piece *key;
    uint64_t end_pc;
};

struct shared_slots {
    struct names *names;
    struct locals *locals;
    struct code_cache *code;
    struct table known, pieces;
};

struct shared_slots *shared_slots_new(struct names *names, struct locals *locals,
                                      struct code_cache *code)
{
    struct shared_slots *slots = NEW(struct shared_slots);
    *slots = (struct shared_slots){names, locals, code, TABLE_OF(struct known_slot),
                                   .pieces = TABLE_OF(struct known_piece)};
    return slots;
}

void shared_slots_free(struct shared_slots *slots)
{
    if (!slots)
        return;
    table_clear(&slots->known);
    table_clear(&slots->pieces);
    free(slots);
}

/* LLVM gives merged code to the scope around both. gcc lists its options, unless told not to. */
static bool may_misplace_code(const char *producer)
{
    if (!producer)
        return true;
    if (!text_starts_with(producer, "GNU "))
        return !strstr(producer, "clang");
    const char *level = strstr(producer, " -O");
    if (!level)
        return !strstr(producer, " -");
    return !text_starts_with(level, " -O0") || strstr(level + 1, " -O");
}

/* How many bytes of code the tenant's scope has, if the pc is among them; else 0. */
static uint64_t scope_size_at(const struct slot_query *query, const struct tenant *tenant,
                              uint64_t pc)
{
    const struct dwarfvars_piece *piece = NULL;
    uint64_t size = 0;
    bool is_inside = false;
    for (size_t i = 0; (piece = dwarfvars_piece_of(query->vars, tenant->at.variable, i)); i++) {
        size += piece->end_pc - piece->start_pc;
        is_inside |= piece->start_pc <= pc && pc < piece->end_pc;
    }
    return is_inside && tenant->at.has_code ? size : 0;
}

/* The one of the innermost scope, or NULL. */
static struct tenant *tenant_at(const struct slot_query *query, uint64_t pc)
{
    struct tenant *innermost = NULL;
    uint64_t least = UINT64_MAX;
    VEC_FOR(tenant, &query->tenants) {
        uint64_t size = scope_size_at(query, tenant, pc);
        if (size && size < least) {
            innermost = tenant;
            least = size;
        }
    }
    return innermost;
}

static bool is_decision_or_call(const struct instruction *one)
{
    return one->flow != FLOW_NEXT && one->flow != FLOW_JUMP;
}

/* Unlike arithmetic and stores, these are not moved into the middle of another scope. */
static bool may_use_slot(const struct instruction *one)
{
    return is_decision_or_call(one) || (one->access_count && one->accesses[0].op != OP_STORE &&
                                        !one->accesses[0].at.is_in_image);
}

/* If not, the code that uses the variable was given to another scope. */
static bool is_used_in_scope(const struct slot_query *query, const struct tenant *tenant)
{
    const struct dwarfvars_piece *piece = NULL;
    for (size_t i = 0;
         tenant->at.has_code && (piece = dwarfvars_piece_of(query->vars, tenant->at.variable, i));
         i++) {
        struct instruction one;
        for (uint64_t pc = piece->start_pc; pc < piece->end_pc; pc += one.length) {
            query->binary->arch->decode(binary_bytes_at(query->binary, pc), pc, &one);
            if (may_use_slot(&one))
                return true;
        }
    }
    return false;
}

static bool starts_loop(const struct flow_graph *graph, const struct block *block)
{
    for (uint32_t i = 0; i < block->edge_count; i++) {
        if (flow_graph_is_back_edge(graph, &block_edges(graph, block)[i]))
            return true;
    }
    return false;
}

/* Whether the pc is in a loop of one block that belongs to its scope. */
static bool is_in_own_loop(const struct slot_query *query)
{
    VEC_FOR(one, &query->function->graph.instructions) {
        if (one->flow != FLOW_BRANCH || one->address < query->pc || one->target > query->pc)
            continue;
        const struct flow_graph *graph = &query->function->graph;
        uint32_t head = flow_graph_find(graph, one->target);
        if (head != NOT_FOUND && tenant_at(query, one->address) == query->tenants.items &&
            tenant_at(query, one->target) == query->tenants.items &&
            graph->block_of[head] == graph->block_of[one - graph->instructions.items])
            return true;
    }
    return false;
}

/* Of a function that was split, as into a hot and a cold part. */
static bool is_in_other_part(const struct slot_query *query, const struct tenant *tenant)
{
    const struct dwarfvars_piece *piece = NULL;
    struct range part = query->function->bounds;
    for (size_t i = 0; (piece = dwarfvars_piece_of(query->vars, tenant->at.variable, i)); i++) {
        if (piece->start_pc - part.start >= part.end - part.start)
            return true;
    }
    return false;
}

/* Marks the tenants whose code runs straight on into the instruction, with nothing but its own
 * scope's between them. Loops are never merged. `is_seen` is by block. */
/* NOLINTNEXTLINE(misc-no-recursion): each block is visited once */
static void mark_preceding(const struct slot_query *query, const struct block *block, uint32_t end,
                           bool *is_seen)
{
    const struct flow_graph *graph = &query->function->graph;
    for (uint32_t i = end; i > block->first; i--) {
        const struct instruction *one = &graph->instructions.items[i - 1];
        struct tenant *tenant = tenant_at(query, one->address);
        if (tenant == query->tenants.items || (!tenant && !is_decision_or_call(one)))
            continue;
        if (tenant)
            tenant->precedes = true;
        return;
    }
    if (starts_loop(graph, block))
        return;
    VEC_FOR(tenant, &query->tenants)
        tenant->precedes |= block->is_entry && is_in_other_part(query, tenant);
    for (uint32_t i = 0; i < block->edge_count; i++) {
        uint32_t from = block_edges(graph, block)[i].from;
        if (is_seen[from])
            continue;
        is_seen[from] = true;
        mark_preceding(query, &graph->blocks.items[from], graph->blocks.items[from].end, is_seen);
    }
}

/* The first tenant that the block uses, of the pc's own and those that precede it; or NULL. */
static struct tenant *first_user(const struct slot_query *query, const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *one = &query->function->graph.instructions.items[i];
        struct tenant *tenant =
            may_use_slot(one) || one->address == query->pc ? tenant_at(query, one->address) : NULL;
        if (tenant && (tenant->precedes || tenant == query->tenants.items))
            return tenant;
    }
    return NULL;
}

static void mark_first(const struct slot_query *query)
{
    const struct flow_graph *graph = &query->function->graph;
    OWNED_MEMORY bool *is_passed = allocate(graph->blocks.count, sizeof *is_passed);
    OWNED_MEMORY bool *is_reached = allocate(graph->blocks.count, sizeof *is_reached);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t number = 0; number < graph->blocks.count; number++) {
            const struct block *block = &graph->blocks.items[number];
            bool is_entered = number == 0;
            for (uint32_t i = 0; i < block->edge_count; i++)
                is_entered |= is_passed[block_edges(graph, block)[i].from];
            if (!is_entered || is_reached[number])
                continue;
            struct tenant *user = first_user(query, block);
            if (user)
                user->is_first = true;
            is_reached[number] = has_grown = true;
            is_passed[number] = !user;
        }
    }
}

/* Of two scopes that just follow each other, one is entered only through the other. One that was
 * given another's end also has a way in of its own. That need not lead to this pc, since gcc may
 * copy again what it has merged. */
static void find_merged_ends(const struct slot_query *query)
{
    const struct flow_graph *graph = &query->function->graph;
    uint32_t index = flow_graph_holding(graph, query->pc);
    if (index == NOT_FOUND)
        return;
    OWNED_MEMORY bool *is_seen = allocate(graph->blocks.count, sizeof *is_seen);
    mark_preceding(query, &graph->blocks.items[graph->block_of[index]], index + 1, is_seen);
    mark_first(query);
    VEC_FOR(tenant, &query->tenants)
        tenant->is_possible |= tenant->precedes && query->tenants.items->is_first &&
                               (tenant->is_first || is_in_other_part(query, tenant));
}

/* An inlined function's parameter or result can be its caller's variable itself. */
static bool is_same_object(const struct dwarfvars_variable *own,
                           const struct dwarfvars_overlap *other)
{
    if (other->start || own->type->plain->name != other->variable->type->plain->name ||
        own->type->kind == DWARFVARS_ARRAY)
        return false;
    return own->function->caller == other->variable->function ||
           other->variable->function->caller == own->function;
}

static struct alternatives find(struct shared_slots *slots, const struct local *local,
                                const struct dwarfvars_overlap *overlaps, size_t count)
{
    const struct dwarfvars_variable *own = local->declaration.variable;
    struct slot_query query = {local->declaration.vars, local->code.binary,
                               .pc = local->code.address};
    if (!query.binary->arch || !may_misplace_code(dwarfvars_variable_producer(query.vars, own)))
        return (struct alternatives){0};
    vec_push(&query.tenants, (struct tenant){{own, 0, true}, .is_possible = true});
    for (const struct dwarfvars_overlap *at = overlaps; at < overlaps + count; at++) {
        struct tenant tenant = {.at = *at};
        if (local->offset - (uint64_t)at->start >= at->variable->type->size ||
            is_same_object(own, at))
            continue;
        tenant.is_possible = !is_used_in_scope(&query, &tenant);
        vec_push(&query.tenants, tenant);
    }
    query.function = code_cache_function(slots->code, query.binary, query.pc);
    if (query.function && is_in_own_loop(&query))
        query.tenants.count = 1;
    else if (query.function)
        find_merged_ends(&query);

    OWNED_MEMORY struct local *possible = allocate(query.tenants.count, sizeof *possible);
    size_t kept = 0;
    VEC_FOR(tenant, &query.tenants) {
        if (!tenant->is_possible)
            continue;
        locals_name(slots->locals, (struct declaration){query.vars, tenant->at.variable},
                    &possible[kept]);
        possible[kept++].offset = local->offset - (uint64_t)tenant->at.start;
    }
    vec_clear(&query.tenants);
    return alternatives_of(slots->names, possible, kept);
}

const struct alternatives *shared_slots_at(struct shared_slots *slots, const struct local *local)
{
    struct declaration own = local->declaration;
    size_t count = 0;
    const struct dwarfvars_overlap *overlaps =
        own.variable ? dwarfvars_overlaps_of(own.vars, own.variable, &count) : NULL;
    if (!count)
        return NULL;
    struct slot_key key = {local->code, own.variable, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t start = (uint64_t)overlaps[i].start,
                 end = start + overlaps[i].variable->type->size;
        key.first_byte = MAX(key.first_byte, start <= local->offset ? start : 0);
        key.first_byte = MAX(key.first_byte, end <= local->offset ? end : 0);
    }
    bool is_new = false;
    struct known_slot *known = table_insert(&slots->known, &key, &is_new);
    if (is_new)
        known->alternatives = find(slots, local, overlaps, count);
    return known->alternatives.name ? &known->alternatives : NULL;
}

bool shared_slots_is_vacated(struct shared_slots *slots, const struct local *local)
{
    struct declaration own = local->declaration;
    struct code_place code = local->code;
    if (!own.variable || !code.binary || !binary_go_function(code.binary, code.address))
        return false;
    struct dwarfvars_live live = {own.variable, NULL};
    for (size_t i = 0; (live.piece = dwarfvars_piece_of(own.vars, own.variable, i)); i++) {
        if (code.address >= live.piece->start_pc && code.address < live.piece->end_pc &&
            local->offset - live.piece->offset < live.piece->size)
            break;
    }
    if (!live.piece)
        return false;
    bool is_new = false;
    struct known_piece *known = table_insert(&slots->pieces, &live.piece, &is_new);
    if (is_new) {
        struct function_code *function =
            code_cache_function(slots->code, code.binary, code.address);
        known->end_pc =
            function ? piece_true_end(function_code_dataflow(function), own.vars, &live) : 0;
    }
    return code.address >= known->end_pc;
}
