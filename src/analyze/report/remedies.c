#include "analyze/report/remedies.h"

#include "base/number.h"
#include "flow/dependence.h"
#include "resolve/user_code.h"
#include "sample/level.h"

/* A loop that reads in order moves no further than this, even when unrolled and vectorised. */
#define LONGEST_SHORT_STEP 256
/* The inner loop's step has to be this many times the outer one's. */
#define LEAST_STEP_RATIO 4
/* The lines of so short a walk are still in L1 when the next one comes by. */
#define MOST_CACHED_TRIPS 256
/* A longer wait has another cause, such as a page fault. */
#define SLOWEST_MISS_NS 1000
/* Several times what a TLB reaches with small pages. */
#define LEAST_HUGE_FOOTPRINT (UINT64_C(64) << 20)
/* In the array descriptors of both gfortran and flang. */
#define FIRST_STRIDE_OFFSET 40
#define MAX_STRIDE_DEPTH 5

/** The access, among its function's loops. */
struct site {
    const struct missing_access *access;
    struct loop loop;
    const struct instruction *instruction;
    uint32_t address;
    bool is_fortran;
};

static bool is_short(struct step step)
{
    return step.kind == STEP_CONSTANT && magnitude(step.bytes) <= LONGEST_SHORT_STEP;
}

/* gfortran takes a stride of 0 for 1, and multiplies a pointer's by the size of its elements. */
static bool is_first_stride(const struct dataflow *flow, uint32_t number, unsigned depth)
{
    const struct value *values = flow->values.items, *value = &values[number];
    if (!depth)
        return false;
    if (value->kind == VALUE_LOAD) {
        const struct value *address = &values[value->a];
        return address->kind == VALUE_OPERATION && address->operation == OPERATION_ADD &&
               values[address->b].kind == VALUE_CONSTANT &&
               values[address->b].constant == FIRST_STRIDE_OFFSET && value->width == POINTER_BYTES;
    }
    for (uint32_t i = 0; value->kind == VALUE_PHI && i < value->b; i++) {
        if (is_first_stride(flow, flow->phi_operands.items[value->a + i], depth - 1))
            return true;
    }
    return value->kind == VALUE_OPERATION &&
           (value->operation == OPERATION_SELECT || value->operation == OPERATION_MULTIPLY ||
            value->operation == OPERATION_SHIFT_LEFT) &&
           (is_first_stride(flow, value->a, depth - 1) ||
            is_first_stride(flow, value->b, depth - 1));
}

/* An assumed-shape array has every step in its descriptor. The first subscript's is taken to be one
 * element. */
static struct step step_in(const struct site *site, struct loop loop, uint32_t address)
{
    struct step step = step_of(loop, address);
    if (site->is_fortran && step.kind == STEP_VARIABLE && step.factor < loop.flow->values.count &&
        is_first_stride(loop.flow, step.factor, MAX_STRIDE_DEPTH))
        return (struct step){STEP_CONSTANT, .bytes = site->instruction->accesses[0].width};
    return step;
}

/* The test that ends the loop is at its bottom when optimised, and else at its header. */
static const struct instruction *loop_test(struct loop loop)
{
    const struct flow_graph *graph = loop.flow->graph;
    const struct block *header = &graph->blocks.items[loop.header];
    for (uint32_t i = 0; i < header->edge_count; i++) {
        const struct block *from = &graph->blocks.items[block_edges(graph, header)[i].from];
        if (from->end > from->first && loop_exits_at(loop, from->end - 1))
            return &graph->instructions.items[from->end - 1];
    }
    for (uint32_t i = header->first; i < graph->instructions.count; i++) {
        if (loop_exits_at(loop, i))
            return &graph->instructions.items[i];
    }
    return &graph->instructions.items[header->first];
}

static bool is_users_loop(const struct site *site, struct loop loop)
{
    return loop.header != NOT_FOUND &&
           user_code_spans(site->access->code, loop_test(loop)->address);
}

/* The loop's next instruction that accesses memory, from `index` on; or NOT_FOUND. */
static uint32_t next_access(struct loop loop, uint32_t index)
{
    for (; index < loop.flow->graph->instructions.count; index++) {
        if (loop.flow->graph->instructions.items[index].access_count &&
            loop_has_instruction(loop, index))
            return index;
    }
    return NOT_FOUND;
}

#define FOR_ACCESSES(index, loop)                                                                  \
    for (uint32_t index = next_access(loop, 0); (index) != NOT_FOUND;                              \
         (index) = next_access(loop, (index) + 1))

/** How the innermost loop goes through an array, as its source has it. */
struct walk {
    uint64_t stride;   /* 0 through a table of pointers */
    uint64_t unrolled; /* its iterations for each of the compiled loop's */
    bool skips;        /* it takes a new line each time, and leaves most of it unused */
};

/* Where the copies of an access are a variable distance apart, the counter tells how many there
 * are: it advances by that much. */
static uint64_t unrolled_by_counter(const struct site *site)
{
    const struct dataflow *flow = site->loop.flow;
    uint64_t copies = 0, counted = loop_counter_step(site->loop);
    FOR_ACCESSES(i, site->loop)
    {
        copies += flow->graph->instructions.items[i].accesses[0].op ==
                      site->instruction->accesses[0].op &&
                  step_of(site->loop, flow->addresses[i][0]).kind == STEP_VARIABLE;
    }
    return copies && counted && copies % counted == 0 ? counted : 1;
}

/* Each instruction of an unrolled loop takes longer steps than all of them together. */
static struct walk walk_with_stride(const struct site *site, uint64_t stride)
{
    const struct dataflow *flow = site->loop.flow;
    uint64_t copies = 0, bytes = 0, spacing = stride;
    FOR_ACCESSES(i, site->loop)
    {
        const struct memory_operand *other = &flow->graph->instructions.items[i].accesses[0];
        int64_t apart = 0;
        if (other->op != site->instruction->accesses[0].op ||
            !values_differ_by_constant(flow, flow->addresses[i][0], site->address, &apart))
            continue;
        copies++;
        bytes += other->width;
        spacing = common_divisor(spacing, magnitude(apart));
    }
    if (spacing == stride || copies < stride / spacing)
        spacing = stride / common_divisor(stride, unrolled_by_counter(site));
    return (struct walk){spacing, stride / spacing,
                         spacing >= CACHE_LINE_BYTES && bytes < stride / 2};
}

static struct walk walk_of(const struct site *site)
{
    const struct estimate *estimate = &site->access->estimate;
    struct step step = step_of(site->loop, site->address);
    if (step.kind == STEP_INDIRECT)
        return (struct walk){.unrolled = 1,
                             .skips = estimate->pattern != PATTERN_SEQUENTIAL &&
                                      estimate->pattern != PATTERN_FIXED};
    uint64_t stride = magnitude(step.kind == STEP_CONSTANT ? step.bytes : estimate->stride);
    return stride && step.kind != STEP_IRREGULAR ? walk_with_stride(site, stride)
                                                 : (struct walk){0};
}

/* The nearest loop that moves along the lines which the innermost one skips through. */
static struct loop loop_along_rows(const struct site *site, uint64_t stride)
{
    struct loop outer = loop_parent(site->loop);
    for (; outer.header != NOT_FOUND; outer = loop_parent(outer)) {
        struct step step = step_in(site, outer, site->address);
        if (is_short(step) && step.bytes &&
            (!stride || magnitude(step.bytes) * LEAST_STEP_RATIO <= stride))
            break;
    }
    return outer;
}

/* A loop that goes on to the next few rows shows a tile, or a stencil's window. Where a
 * vectorised copy hides that step, the limit still shows it, as in `MIN(left + TILE, n)`. */
static bool may_walk_few_rows(const struct site *site, struct walk walk)
{
    for (struct loop outer = loop_parent(site->loop); outer.header != NOT_FOUND;
         outer = loop_parent(outer)) {
        struct step step = step_in(site, outer, site->address);
        uint64_t rows = walk.stride ? magnitude(step.bytes) / walk.stride : 0;
        if (step.kind == STEP_VARIABLE || step.kind == STEP_INDIRECT ||
            (rows && rows <= MOST_CACHED_TRIPS) ||
            (step.kind == STEP_IRREGULAR && loop_is_clipped_in(site->loop, outer)))
            return true;
    }
    return loop_trip_count(site->loop) <= MOST_CACHED_TRIPS / walk.unrolled;
}

/* The least regular step that a swap would give to an access which now takes short ones. */
static struct step worst_after_swap(const struct site *site, struct loop outer)
{
    struct loop inner = site->loop;
    struct step worst = {0};
    FOR_ACCESSES(i, inner)
    {
        uint32_t address = inner.flow->addresses[i][0];
        if (!is_short(step_in(site, inner, address)))
            continue;
        struct step step = step_in(site, outer, address);
        if (!is_short(step) && step.kind >= worst.kind)
            worst = step;
    }
    return worst;
}

static void try_reordering_loops(const struct site *site, struct names *names,
                                 struct remedies *found)
{
    struct walk walk = walk_of(site);
    if (!walk.skips)
        return;
    struct loop outer = loop_along_rows(site, walk.stride);
    if (!is_users_loop(site, outer) || may_walk_few_rows(site, walk))
        return;
    struct step worst = worst_after_swap(site, outer);
    found->inner_line =
        user_frame_at(names, site->access->code, loop_test(site->loop)->address).srcline;
    found->outer_line = user_frame_at(names, site->access->code, loop_test(outer)->address).srcline;
    if (worst.kind == STEP_IRREGULAR || !found->inner_line || !found->outer_line)
        return;
    found->applies[is_short(worst) ? ADVICE_LOOP_ORDER : ADVICE_BLOCKING] = true;
    found->is_column_major = site->is_fortran;
    found->stride = walk.stride;
    found->footprint *= walk.unrolled;
}

static bool prefetches(struct loop loop)
{
    FOR_ACCESSES(i, loop)
    {
        if (loop.flow->graph->instructions.items[i].purpose == PURPOSE_PREFETCH)
            return true;
    }
    return false;
}

/* An access that takes as long as a whole trip to RAM overlaps with no other. */
static bool wants_prefetch(const struct site *site)
{
    const struct estimate *estimate = &site->access->estimate;
    return estimate->pattern != PATTERN_FIXED && estimate->pattern != PATTERN_SEQUENTIAL &&
           estimate->latency_ns >= QUICKEST_RAM_NS && estimate->latency_ns <= SLOWEST_MISS_NS &&
           !prefetches(site->loop) && address_is_known_early(site->loop, site->address);
}

static bool wants_contiguous_nodes(const struct site *site)
{
    return site->access->estimate.pattern == PATTERN_CHASE && site->access->own_struct &&
           address_follows_list(site->loop, site->address);
}

static bool wants_huge_pages(const struct missing_access *access)
{
    const struct estimate *estimate = &access->estimate;
    return access->is_on_small_pages && estimate->footprint >= LEAST_HUGE_FOOTPRINT &&
           (estimate->pattern == PATTERN_RANDOM || estimate->pattern == PATTERN_CHASE);
}

static void try_loop_remedies(const struct site *site, struct names *names, struct remedies *found)
{
    try_reordering_loops(site, names, found);
    if (found->applies[ADVICE_LOOP_ORDER] || found->applies[ADVICE_BLOCKING])
        return;
    found->applies[ADVICE_CONTIGUOUS_NODES] = wants_contiguous_nodes(site);
    /* Go has no way to ask for one. */
    found->applies[ADVICE_PREFETCH] = !found->is_go && wants_prefetch(site);
}

struct remedies remedies_for(const struct missing_access *access, struct typed_functions *functions,
                             struct names *names)
{
    const struct code_names *code = access->code;
    struct remedies found = {.loop = NOT_FOUND, .footprint = access->estimate.footprint};
    found.srcline = user_frame_at(names, code, code->address).srcline;
    found.is_go = code->binary && binary_go_function(code->binary, code->address);
    const struct typed_function *function =
        found.srcline ? typed_functions_find(functions, code->binary, code->address) : NULL;
    uint32_t index = function ? flow_graph_find(function->flow->graph, code->address) : NOT_FOUND;
    if (!function || index == NOT_FOUND)
        return found;
    const struct dataflow *flow = function->flow;
    SCOPED(loops) loops = loops_find(flow->graph);
    struct site site = {access, loop_around(flow, &loops, index),
                        &flow->graph->instructions.items[index], flow->addresses[index][0],
                        code_function(code) && code_function(code)->is_fortran};
    found.loop = site.loop.header;
    if (site.instruction->access_count == 1 && is_users_loop(&site, site.loop))
        try_loop_remedies(&site, names, &found);
    /* These three make the accesses sequential. */
    found.applies[ADVICE_HUGE_PAGES] =
        wants_huge_pages(access) && !found.applies[ADVICE_LOOP_ORDER] &&
        !found.applies[ADVICE_BLOCKING] && !found.applies[ADVICE_CONTIGUOUS_NODES];
    return found;
}
