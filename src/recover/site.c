#include "recover/site.h"

#include "base/table.h"
#include "recover/thread_local.h"

#define MAX_FLAG_DISTANCE 24

enum viewpoint {
    VIEW_INTERRUPT,
    VIEW_BEFORE_ACCESS,
    VIEW_AFTER_ACCESS,
};

struct cached_site {
    struct site_key {
        struct code_place place;
        uint64_t viewpoint;
    } key;
    struct site site;
};

struct site_cache {
    struct code_cache *code;
    struct table sites;
};

struct site_cache *site_cache_new(void)
{
    struct site_cache *cache = NEW(struct site_cache);
    *cache = (struct site_cache){code_cache_new(), TABLE_OF(struct cached_site)};
    return cache;
}

void site_cache_free(struct site_cache *cache)
{
    if (!cache)
        return;
    TABLE_FOR(struct cached_site, entry, &cache->sites) {
        VEC_FOR(predecessor, &entry->site.predecessors) {
            for (unsigned i = 0; i < predecessor->access_count; i++)
                slice_clear(&predecessor->accesses[i].slice);
            slice_clear(&predecessor->path);
        }
        vec_clear(&entry->site.predecessors);
    }
    table_clear(&cache->sites);
    code_cache_free(cache->code);
    free(cache);
}

struct code_cache *site_cache_code(struct site_cache *cache)
{
    return cache->code;
}

/* Charges the predecessor to an instruction, as seen from before or after instruction `at`. */
static void charge(struct predecessor *predecessor, struct function_code *function, uint32_t index,
                   uint32_t at, bool is_after)
{
    const struct arch *arch = function->graph.arch;
    predecessor->charged = &function->graph.instructions.items[index];
    predecessor->access_count = predecessor->charged->access_count;
    for (unsigned i = 0; i < predecessor->access_count; i++) {
        const struct dataflow *flow = function_code_dataflow(function);
        struct planned_access *access = &predecessor->accesses[i];
        access->operand = &predecessor->charged->accesses[i];
        bool is_in_frame =
            access->operand->at.base == arch->sp ||
            frame_offset_of(arch, flow->frame.before[index], &access->operand->at) != NO_OFFSET;
        access->shape =
            (struct access_shape){access->operand->width, access->operand->op, is_in_frame};
        access->ends_string = is_after && predecessor->charged->is_repeated;
        slice_build(&access->slice, flow, index, i, at, is_after);
    }
}

static struct predecessor predecessor_after(struct function_code *function, uint32_t index,
                                            bool is_taken)
{
    const struct flow_graph *graph = &function->graph;
    const struct instruction *last = &graph->instructions.items[index];
    bool starts_block = graph->blocks.items[graph->block_of[index]].first == index;
    struct predecessor predecessor = {.is_taken = is_taken};
    if (last->flow == FLOW_NEXT)
        charge(&predecessor, function, index, index, true);
    else if (last->flow == FLOW_BRANCH && !starts_block && last[-1].can_fuse)
        charge(&predecessor, function, index - 1, index, true);
    return predecessor;
}

/* Walks back from an edge, while there is one way to go, to where the flags were set. */
static struct flag_clues find_flag_clues(const struct flow_graph *graph, const struct edge *edge)
{
    struct flag_clues clues = {0};
    for (unsigned distance = 0; edge && distance < MAX_FLAG_DISTANCE; distance++) {
        const struct block *block = &graph->blocks.items[edge->from];
        for (uint32_t i = block->end; i > block->first; i--, distance++) {
            const struct instruction *instruction = &graph->instructions.items[i - 1];
            if (instruction->flags_change != FLAGS_KEPT) {
                clues.setter = instruction->flags_change == FLAGS_FROM_EFFECT ? instruction : NULL;
                return clues;
            }
            clues.stale |= instruction_written_registers(instruction);
            if (instruction->flow == FLOW_BRANCH && clues.branch_count < COUNT_OF(clues.branches)) {
                clues.branches[clues.branch_count].branch = instruction;
                clues.branches[clues.branch_count++].is_taken = edge->is_taken;
            }
        }
        edge = block->edge_count == 1 && !block->is_entry ? block_edges(graph, block) : NULL;
    }
    return clues;
}

static void add_predecessors(struct site *site, struct function_code *function, uint32_t index)
{
    const struct flow_graph *graph = &function->graph;
    const struct block *block = &graph->blocks.items[graph->block_of[index]];
    if (block->first != index) {
        vec_push(&site->predecessors, predecessor_after(function, index - 1, false));
        return;
    }
    if (block->is_entry)
        vec_push(&site->predecessors, (struct predecessor){.is_taken = index > 0});
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct edge *edge = &block_edges(graph, block)[i];
        const struct block *from = &graph->blocks.items[edge->from];
        struct predecessor predecessor = {0};
        if (from->first < from->end)
            predecessor = predecessor_after(function, from->end - 1, edge->is_taken);
        if (from->first < from->end && block->edge_count + block->is_entry > 1)
            slice_build_path(&predecessor.path, function_code_dataflow(function), from->end - 1,
                             index);
        predecessor.closes_loop = block->edge_count > 1 && flow_graph_is_back_edge(graph, edge);
        predecessor.flags = find_flag_clues(graph, edge);
        vec_push(&site->predecessors, predecessor);
    }
}

static bool is_register_based(const struct slice *slice)
{
    for (unsigned i = 0; i <= slice->address; i++) {
        uint8_t kind = slice->nodes.items[i].kind;
        if (kind == VALUE_UNKNOWN || kind == VALUE_ENTRY || kind == VALUE_PHI || kind == VALUE_CALL)
            return !slice_may_be_thread_local(slice);
    }
    return false;
}

static const struct site *find_site(struct site_cache *cache, struct binary *binary,
                                    uint64_t address, enum viewpoint viewpoint)
{
    bool is_new = false;
    struct site_key key = {{binary, address}, viewpoint};
    struct site *site = &((struct cached_site *)table_insert(&cache->sites, &key, &is_new))->site;
    struct function_code *function =
        is_new ? code_cache_function(cache->code, binary, address) : NULL;
    uint32_t index = function ? flow_graph_find(&function->graph, address) : NOT_FOUND;
    if (index == NOT_FOUND)
        return site;
    site->arch = function->graph.arch;
    site->next = &function->graph.instructions.items[index];
    site->length = site->next->length;
    if (viewpoint == VIEW_INTERRUPT && !site->next->is_repeated) {
        add_predecessors(site, function, index);
    } else {
        struct predecessor predecessor = {0};
        charge(&predecessor, function, index, index, viewpoint == VIEW_AFTER_ACCESS);
        if (predecessor.access_count == 1 && is_register_based(&predecessor.accesses[0].slice))
            site->register_based = predecessor.accesses[0].shape;
        vec_push(&site->predecessors, predecessor);
    }
    return site;
}

const struct site *site_after_interrupt(struct site_cache *cache, struct binary *binary,
                                        uint64_t pc)
{
    return find_site(cache, binary, pc, VIEW_INTERRUPT);
}

const struct site *site_of_access(struct site_cache *cache, struct binary *binary, uint64_t ip,
                                  enum register_state state)
{
    return find_site(cache, binary, ip,
                     state == REGISTERS_AFTER ? VIEW_AFTER_ACCESS : VIEW_BEFORE_ACCESS);
}
