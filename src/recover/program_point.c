#include "recover/program_point.h"

#include "base/table.h"
#include "recover/thread_local.h"

#define MAX_FLAG_DISTANCE 24

enum viewpoint {
    VIEW_INTERRUPT,
    VIEW_BEFORE_ACCESS,
    VIEW_AFTER_ACCESS, /* plus the number of instructions that have run since */
};

struct cached_point {
    struct point_key {
        struct code_place place;
        uint64_t viewpoint;
    } key;
    struct program_point point;
};

struct point_cache {
    struct code_cache *code;
    struct table points;
    unsigned last_viewpoint;
};

struct point_cache *point_cache_new(void)
{
    struct point_cache *cache = NEW(struct point_cache);
    *cache = (struct point_cache){code_cache_new(), .points = TABLE_OF(struct cached_point)};
    return cache;
}

void point_cache_free(struct point_cache *cache)
{
    if (!cache)
        return;
    TABLE_FOR(struct cached_point, entry, &cache->points) {
        VEC_FOR(predecessor, &entry->point.predecessors) {
            for (unsigned i = 0; i < predecessor->access_count; i++)
                slice_clear(&predecessor->accesses[i].slice);
            slice_clear(&predecessor->edge_phis);
        }
        vec_clear(&entry->point.predecessors);
    }
    table_clear(&cache->points);
    code_cache_free(cache->code);
    free(cache);
}

struct code_cache *point_cache_code(struct point_cache *cache)
{
    return cache->code;
}

/* Gives the predecessor an instruction and its accesses, as seen from before or after instruction
 * `at`. */
static void slice_accesses(struct predecessor *predecessor, struct function_code *function,
                           uint32_t index, uint32_t at, bool is_after)
{
    const struct arch *arch = function->graph.arch;
    predecessor->instruction = &function->graph.instructions.items[index];
    predecessor->access_count = predecessor->instruction->access_count;
    for (unsigned i = 0; i < predecessor->access_count; i++) {
        const struct dataflow *flow = function_code_dataflow(function);
        struct sliced_access *access = &predecessor->accesses[i];
        access->operand = &predecessor->instruction->accesses[i];
        bool is_in_frame =
            access->operand->at.base == arch->sp ||
            frame_offset_of(arch, flow->frame.before[index], &access->operand->at) != NO_OFFSET;
        access->shape =
            (struct access_shape){access->operand->width, access->operand->op, is_in_frame};
        access->ends_string = is_after && predecessor->instruction->is_repeated &&
                              !access->operand->at.has_hidden_part;
        slice_build(&access->slice, flow, index, i, at, is_after);
    }
}

static struct predecessor predecessor_after(struct function_code *function, uint32_t index,
                                            bool is_taken)
{
    const struct flow_graph *graph = &function->graph;
    const struct instruction *last = &graph->instructions.items[index];
    uint32_t run_length = index + 1 - graph->blocks.items[graph->block_of[index]].first;
    struct predecessor predecessor = {.last = last, .run_length = run_length, .is_taken = is_taken};
    if (last->flow == FLOW_NEXT)
        slice_accesses(&predecessor, function, index, index, true);
    else if (last->flow == FLOW_BRANCH && run_length > 1 && last[-1].can_fuse)
        slice_accesses(&predecessor, function, index - 1, index, true);
    return predecessor;
}

/* Walks back from an edge, while there is one way to go, to where the flags were set. */
static struct flag_constraints find_flag_constraints(const struct flow_graph *graph,
                                                     const struct edge *edge)
{
    struct flag_constraints constraints = {0};
    for (unsigned distance = 0; edge && distance < MAX_FLAG_DISTANCE; distance++) {
        const struct block *block = &graph->blocks.items[edge->from];
        for (uint32_t i = block->end; i > block->first; i--, distance++) {
            const struct instruction *instruction = &graph->instructions.items[i - 1];
            if (instruction->flags_change != FLAGS_KEPT) {
                constraints.setter =
                    instruction->flags_change == FLAGS_FROM_EFFECT ? instruction : NULL;
                return constraints;
            }
            constraints.stale |= instruction_written_registers(instruction);
            if (instruction->flow == FLOW_BRANCH &&
                constraints.branch_count < COUNT_OF(constraints.branches)) {
                constraints.branches[constraints.branch_count].branch = instruction;
                constraints.branches[constraints.branch_count++].is_taken = edge->is_taken;
            }
        }
        edge = block->edge_count == 1 && !block->is_entry ? block_edges(graph, block) : NULL;
    }
    return constraints;
}

/* Likewise, but goes on past a setter: the registers may show an earlier comparison's result too.
 */
static struct comparisons find_comparisons(const struct flow_graph *graph, const struct edge *edge)
{
    struct comparisons found = {0};
    struct comparison open = {0}; /* a branch whose setter is still to come */
    uint64_t stale = 0;
    for (unsigned distance = 0; edge && distance < MAX_FLAG_DISTANCE; distance++) {
        const struct block *block = &graph->blocks.items[edge->from];
        for (uint32_t i = block->end; i > block->first; i--, distance++) {
            const struct instruction *instruction = &graph->instructions.items[i - 1];
            if (instruction->flow == FLOW_CALL || found.count == COUNT_OF(found.all))
                return found;
            if (instruction->flow == FLOW_BRANCH && instruction->effect_count)
                found.all[found.count++] =
                    (struct comparison){instruction, instruction, stale, edge->is_taken};
            else if (instruction->flow == FLOW_BRANCH && !open.branch)
                open = (struct comparison){instruction, .is_taken = edge->is_taken};
            else if (instruction->flags_change == FLAGS_FROM_EFFECT && open.branch)
                found.all[found.count++] =
                    (struct comparison){open.branch, instruction, stale, open.is_taken};
            open.branch = instruction->flags_change == FLAGS_KEPT ? open.branch : NULL;
            stale |= instruction_written_registers(instruction);
        }
        edge = block->edge_count == 1 && !block->is_entry ? block_edges(graph, block) : NULL;
    }
    return found;
}

static void add_predecessors(struct program_point *point, struct function_code *function,
                             uint32_t index)
{
    const struct flow_graph *graph = &function->graph;
    const struct block *block = &graph->blocks.items[graph->block_of[index]];
    if (block->first != index) {
        vec_push(&point->predecessors, predecessor_after(function, index - 1, false));
        return;
    }
    if (block->is_entry)
        vec_push(&point->predecessors, (struct predecessor){.is_taken = index > 0});
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct edge *edge = &block_edges(graph, block)[i];
        const struct block *from = &graph->blocks.items[edge->from];
        struct predecessor predecessor = {0};
        if (from->first < from->end)
            predecessor = predecessor_after(function, from->end - 1, edge->is_taken);
        if (from->first < from->end && block->edge_count + block->is_entry > 1)
            slice_build_edge_phis(&predecessor.edge_phis, function_code_dataflow(function),
                                  from->end - 1, index);
        predecessor.closes_loop = block->edge_count > 1 && flow_graph_is_back_edge(graph, edge);
        if (graph->arch->comparison_agrees)
            predecessor.comparisons = find_comparisons(graph, edge);
        else
            predecessor.flags = find_flag_constraints(graph, edge);
        vec_push(&point->predecessors, predecessor);
    }
}

static bool is_register_based(const struct slice *slice)
{
    for (unsigned i = 0; i <= slice->address_node; i++) {
        uint8_t kind = slice->nodes.items[i].kind;
        if (kind == VALUE_UNKNOWN || kind == VALUE_ENTRY || kind == VALUE_PHI || kind == VALUE_CALL)
            return !slice_may_be_thread_local(slice);
    }
    return false;
}

static const struct program_point *find_point(struct point_cache *cache, struct binary *binary,
                                              uint64_t address, unsigned viewpoint)
{
    bool is_new = false;
    cache->last_viewpoint = viewpoint;
    struct point_key key = {{binary, address}, viewpoint};
    struct program_point *point =
        &((struct cached_point *)table_insert(&cache->points, &key, &is_new))->point;
    struct function_code *function =
        is_new ? code_cache_function(cache->code, binary, address) : NULL;
    uint32_t index = function ? flow_graph_find(&function->graph, address) : NOT_FOUND;
    if (index == NOT_FOUND)
        return point;
    point->arch = function->graph.arch;
    point->at_pc = &function->graph.instructions.items[index];
    point->length = point->at_pc->length;
    if (viewpoint == VIEW_INTERRUPT && !point->at_pc->is_repeated) {
        add_predecessors(point, function, index);
    } else {
        struct predecessor predecessor = {0};
        bool is_after = viewpoint >= VIEW_AFTER_ACCESS;
        uint32_t at = is_after ? index + viewpoint - VIEW_AFTER_ACCESS : index;
        if (at < function->graph.instructions.count)
            slice_accesses(&predecessor, function, index, at, is_after);
        if (predecessor.access_count == 1 && is_register_based(&predecessor.accesses[0].slice))
            point->register_based = predecessor.accesses[0].shape;
        vec_push(&point->predecessors, predecessor);
    }
    return point;
}

void point_cache_prefetch(struct point_cache *cache, struct code_place place)
{
    table_prefetch(&cache->points, &(struct point_key){place, cache->last_viewpoint});
}

const struct program_point *point_after_interrupt(struct point_cache *cache, struct binary *binary,
                                                  uint64_t pc)
{
    return find_point(cache, binary, pc, VIEW_INTERRUPT);
}

const struct program_point *point_of_access(struct point_cache *cache, struct binary *binary,
                                            uint64_t ip, enum register_state state)
{
    return find_point(cache, binary, ip,
                      state == REGISTERS_AFTER ? VIEW_AFTER_ACCESS : VIEW_BEFORE_ACCESS);
}

const struct program_point *point_of_earlier_access(struct point_cache *cache,
                                                    struct binary *binary, uint64_t ip,
                                                    unsigned distance)
{
    return find_point(cache, binary, ip, VIEW_AFTER_ACCESS + distance);
}

static enum agreement check_flags(const struct arch *arch,
                                  const struct flag_constraints *constraints,
                                  const struct registers *registers)
{
    for (unsigned i = 0; i < constraints->branch_count; i++) {
        if (!arch->branch_agrees(constraints->branches[i].branch, constraints->branches[i].is_taken,
                                 registers))
            return AGREEMENT_NO;
    }
    return constraints->setter
               ? arch->flags_agree(constraints->setter, constraints->stale, registers)
               : AGREEMENT_UNKNOWN;
}

static enum agreement check_comparisons(const struct arch *arch,
                                        const struct comparisons *comparisons,
                                        const struct registers *registers)
{
    for (unsigned i = 0; i < comparisons->count; i++) {
        const struct comparison *one = &comparisons->all[i];
        if (!arch->comparison_agrees(one->branch, one->is_taken, one->setter, one->stale,
                                     registers))
            return AGREEMENT_NO;
    }
    return AGREEMENT_UNKNOWN;
}

/* This rules nothing out: a prefetch or a masked access may go anywhere. */
static bool has_wild_address(const struct arch *arch, const struct predecessor *predecessor,
                             const struct sampled_state *state)
{
    const struct slice *slice = &predecessor->accesses[0].slice;
    struct solution solution;
    if (!predecessor->access_count || !slice_solve(slice, state, &solution))
        return false;
    uint64_t address = arch_untagged(arch, solution.values[slice->address_node]);
    return address < LOWEST_ADDRESS || address >> arch->address_bits;
}

/* Values that fit seldom do so by chance. Failing that, a loop goes round more often than it is
 * entered, and an access takes longer than an instruction that makes none. */
static int likelihood(const struct arch *arch, const struct predecessor *predecessor,
                      const struct sampled_state *state, enum agreement flags,
                      enum agreement values)
{
    if (has_wild_address(arch, predecessor, state))
        return -1;
    return 4 * (flags == AGREEMENT_YES) + 4 * (values == AGREEMENT_YES) +
           5 * predecessor->closes_loop + 2 * (predecessor->access_count > 0) +
           !predecessor->is_taken;
}

const struct predecessor *predecessor_choose(const struct program_point *point,
                                             const struct sampled_state *state, bool *is_certain)
{
    const struct predecessor *best = NULL;
    int best_likelihood = 0;
    *is_certain = !point->at_pc->is_repeated;
    VEC_FOR(predecessor, &point->predecessors) {
        enum agreement flags =
            point->arch->comparison_agrees
                ? check_comparisons(point->arch, &predecessor->comparisons, state->registers)
                : check_flags(point->arch, &predecessor->flags, state->registers);
        if (flags == AGREEMENT_NO)
            continue;
        if (point->predecessors.count == 1)
            return predecessor;
        enum agreement values = slice_check(&predecessor->edge_phis, state);
        if (values == AGREEMENT_NO)
            continue;
        *is_certain &= !best;
        int own_likelihood = likelihood(point->arch, predecessor, state, flags, values);
        if (!best || own_likelihood > best_likelihood) {
            best = predecessor;
            best_likelihood = own_likelihood;
        }
    }
    return best;
}
