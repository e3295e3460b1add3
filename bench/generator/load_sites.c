#include "load_sites.h"

#include "arch/arch.h"

#define GLOBAL_ADDRESSES 20000
#define HEAP_ADDRESSES 36000
#define STACK_ADDRESSES 5000

struct load {
    uint64_t ip, function;
    bool is_in_frame;
};

struct call {
    uint64_t callee; /* 0 if it is indirect */
    uint64_t caller, return_address;
};

struct program_parts {
    VEC(struct load) loads;
    VEC(struct call) calls; /* by callee */
    VEC(uint64_t) globals;
};

static void program_parts_clear(struct program_parts *parts)
{
    vec_clear(&parts->loads);
    vec_clear(&parts->calls);
    vec_clear(&parts->globals);
}

static void scan_function(struct program_parts *parts, struct binary *program,
                          const struct symbol *function)
{
    const struct arch *arch = program->arch;
    struct instruction found;
    for (uint64_t ip = function->start; ip < function->start + function->size; ip += found.length) {
        arch->decode(binary_bytes_at(program, ip), ip, &found);
        const struct memory_operand *access = &found.accesses[0];
        if (found.flow == FLOW_CALL)
            vec_push(&parts->calls,
                     (struct call){found.target, function->start, ip + found.length});
        else if (found.flow == FLOW_NEXT && found.access_count == 1 && access->op == OP_LOAD)
            vec_push(&parts->loads,
                     (struct load){ip, function->start, access->at.base == arch->sp});
    }
}

static void draw_globals(struct program_parts *parts, const struct symbol_list *objects,
                         struct random *random)
{
    while (objects->all.count && parts->globals.count < GLOBAL_ADDRESSES) {
        const struct symbol *object = &objects->all.items[random_below(random, objects->all.count)];
        uint64_t offset = random_below(random, object->size / WORD_BYTES) * WORD_BYTES;
        vec_push(&parts->globals, object->start + offset);
    }
}

static int by_callee(const void *left, const void *right)
{
    const struct call *a = left, *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee)
                                  : COMPARE(a->return_address, b->return_address);
}

/* A call of the function, or an indirect one if nothing calls it by name. */
static const struct call *draw_call(const struct program_parts *parts, uint64_t function,
                                    struct random *random)
{
    size_t first = vec_count_up_to(&parts->calls, function - 1);
    size_t count = vec_count_up_to(&parts->calls, function) - first;
    if (!count)
        return &parts->calls.items[random_skewed(random, vec_count_up_to(&parts->calls, 0))];
    return &parts->calls.items[first + random_skewed(random, count)];
}

static void draw_stack(const struct program_parts *parts, struct load load, uint64_t *stack,
                       struct random *random)
{
    uint64_t function = load.function;
    stack[0] = load.ip;
    for (size_t i = 1; i < STACK_FRAMES; i++) {
        const struct call *call = draw_call(parts, function, random);
        stack[i] = call->return_address;
        function = call->caller;
    }
}

static uint64_t draw_address(const struct program_parts *parts, struct load load, bool is_global,
                             struct random *random)
{
    if (load.is_in_frame)
        return STACK_START + WORD_BYTES * random_below(random, STACK_ADDRESSES);
    if (is_global)
        return parts->globals.items[random_below(random, parts->globals.count)];
    return HEAP_START + WORD_BYTES * (HEAP_BYTES / WORD_BYTES / HEAP_ADDRESSES) *
                            random_below(random, HEAP_ADDRESSES);
}

struct load_site *load_sites_draw(struct binary *program, size_t count, struct random *random)
{
    SCOPED(program_parts) parts = {0};
    VEC_FOR(function, &binary_symbols(program)->functions.all)
        scan_function(&parts, program, function);
    vec_sort(&parts.calls, by_callee);
    draw_globals(&parts, &binary_symbols(program)->objects, random);
    if (parts.loads.count < count || !parts.calls.count || !parts.globals.count)
        return NULL;

    struct load_site *sites = allocate(count, sizeof *sites);
    for (struct load_site *site = sites; site < sites + count; site++) {
        struct load *drawn = &parts.loads.items[random_below(random, parts.loads.count)];
        struct load load = *drawn;
        *drawn = vec_pop(&parts.loads);
        bool is_global = random_below(random, 2);
        for (size_t i = 0; i < SITE_ADDRESSES; i++)
            site->addresses[i] = draw_address(&parts, load, is_global, random);
        for (size_t i = 0; i < SITE_STACKS; i++)
            draw_stack(&parts, load, site->stacks[i], random);
    }
    return sites;
}
