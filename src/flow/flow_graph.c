#include "flow/flow_graph.h"

#define MAX_INSTRUCTIONS (1U << 20)
#define SHORT_INSTRUCTION_BYTES 3
#define MAX_TABLE_ENTRIES 4096
/* Only assembly code makes near jumps between functions, and its functions are short. */
#define MAX_NEIGHBOUR_BYTES 4096

enum mark {
    STARTS_BLOCK = 1,
    IN_TABLE = 2,
    IS_ENTRY = 4,
};

uint32_t flow_graph_holding(const struct flow_graph *graph, uint64_t address)
{
    size_t count = vec_count_up_to(&graph->instructions, address);
    return count ? (uint32_t)count - 1 : NOT_FOUND;
}

uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address)
{
    uint32_t index = flow_graph_holding(graph, address);
    bool starts_there = index != NOT_FOUND && graph->instructions.items[index].address == address;
    return starts_there ? index : NOT_FOUND;
}

static void decode_function(struct flow_graph *graph, struct binary *binary, struct range function)
{
    struct cursor in = cursor_over(binary_bytes_at(binary, function.start), false);
    uint64_t address = function.start;
    size_t bytes = MIN(function.end - function.start, in.left);
    vec_reserve(&graph->instructions, MIN(bytes / SHORT_INSTRUCTION_BYTES, MAX_INSTRUCTIONS));
    while (address < function.end && in.left && graph->instructions.count < MAX_INSTRUCTIONS) {
        vec_reserve(&graph->instructions, graph->instructions.count + 1);
        struct instruction *instruction = &graph->instructions.items[graph->instructions.count++];
        graph->arch->decode((struct span){in.next, in.left}, address, instruction);
        cursor_span(&in, instruction->length);
        address += instruction->length;
    }
}

static bool mark_table_target(const struct flow_graph *graph, uint64_t address, uint8_t *marks)
{
    uint32_t index = flow_graph_find(graph, address);
    if (index != NOT_FOUND && index > 0)
        marks[index] |= STARTS_BLOCK | IN_TABLE;
    return index != NOT_FOUND;
}

/* Some entries lead out of the function, to its cold part, so one miss does not end a table. */
static void mark_table(const struct flow_graph *graph, struct binary *binary,
                       const struct jump_table *table, uint8_t *marks)
{
    struct span bytes = binary_bytes_at(binary, table->address);
    size_t size = table->entry_bytes;
    size_t count = MIN(bytes.size / size, table->count ? table->count : MAX_TABLE_ENTRIES);
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = 0;
        memcpy(&entry, bytes.bytes + i * size, size);
        const struct relocation *relocation =
            table->base ? NULL
                        : relocations_at(binary_relocations(binary), table->address + i * size);
        entry = extend_bytes(entry, size, !table->is_unsigned);
        uint64_t target = relocation ? relocation->addend : table->base + entry * table->scale;
        const struct segment *segment = binary_segment_at(binary, target);
        bool is_own = mark_table_target(graph, target, marks);
        if (!is_own && (!segment || !(segment->flags & PF_X) || !target))
            break;
        if (!is_own && target >= graph->instructions.items[0].address &&
            target <= vec_last(&graph->instructions)->address)
            break;
    }
}

/* What looks like a table may instead be a label for a computed goto. */
static void mark_tables(const struct flow_graph *graph, struct binary *binary, uint8_t *marks)
{
    for (size_t i = 0; i < graph->instructions.count; i++) {
        struct jump_table tables[MAX_JUMP_TABLES];
        unsigned count =
            graph->arch->jump_tables(graph->instructions.items, i, binary_is_fixed(binary), tables);
        for (unsigned j = 0; j < count; j++) {
            if (!mark_table_target(graph, tables[j].address, marks))
                mark_table(graph, binary, &tables[j], marks);
        }
    }
}

static void mark_blocks(const struct flow_graph *graph, struct binary *binary, uint8_t *marks)
{
    bool has_indirect_jump = false;
    marks[0] = STARTS_BLOCK | IS_ENTRY;
    for (size_t i = 0; i < graph->instructions.count; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL)
            continue;
        marks[i + 1] |= STARTS_BLOCK;
        has_indirect_jump |= instruction->flow == FLOW_INDIRECT_JUMP;
        uint32_t target = flow_graph_find(graph, instruction->target);
        if (target != NOT_FOUND)
            marks[target] |= STARTS_BLOCK;
    }
    if (has_indirect_jump)
        mark_tables(graph, binary, marks);
}

static bool is_within(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static void search_segment(struct far_jumps *jumps, struct binary *binary, uint64_t start)
{
    struct span code = binary_bytes_at(binary, start);
    for (size_t i = 0; i < code.size; i++) {
        uint64_t address = start + i;
        uint64_t target =
            binary->arch->jump_target((struct span){code.bytes + i, code.size - i}, address, true);
        if (!target || !is_within(binary->extent, target))
            continue;
        /* Looked up each time: a symbol without a size may span the functions after it. */
        struct range source;
        if (binary_function_at(binary, address, &source) && !is_within(source, target))
            vec_push(&jumps->targets, target);
    }
}

struct far_jumps far_jumps_find(struct binary *binary)
{
    struct far_jumps jumps = {0};
    VEC_FOR(segment, &binary->segments) {
        if (segment->flags & PF_X)
            search_segment(&jumps, binary, segment->address);
    }
    vec_sort_by_key(&jumps.targets);
    return jumps;
}

void far_jumps_clear(struct far_jumps *jumps)
{
    vec_clear(&jumps->targets);
}

static bool starts_instruction(struct binary *binary, uint64_t address)
{
    struct range function;
    if (!binary_function_at(binary, address, &function) ||
        function.end - function.start > MAX_NEIGHBOUR_BYTES)
        return false;
    uint64_t at = function.start;
    bool may_branch = false;
    while (at < address)
        at += binary->arch->insn_length(binary_bytes_at(binary, at), &may_branch);
    return at == address;
}

static void mark_entry(const struct flow_graph *graph, uint64_t address, uint8_t *marks)
{
    uint32_t index = flow_graph_find(graph, address);
    if (index != NOT_FOUND)
        marks[index] |= STARTS_BLOCK | IS_ENTRY;
}

/* Too many bytes look like a near jump for them to be taken on trust. */
static void mark_near_jumps(const struct flow_graph *graph, struct binary *binary,
                            struct range function, uint64_t start, uint8_t *marks)
{
    const struct arch *arch = graph->arch;
    for (uint64_t address = start; address - start < arch->near_jump_bytes; address++) {
        uint64_t target = arch->jump_target(binary_bytes_at(binary, address), address, false);
        if (target > function.start && target < function.end && starts_instruction(binary, address))
            mark_entry(graph, target, marks);
    }
}

bool function_is_jumped_to(struct binary *binary, struct range function,
                           const struct far_jumps *far_jumps)
{
    if (vec_count_up_to(&far_jumps->targets, function.start) >
        vec_count_below(&far_jumps->targets, function.start))
        return true;
    const struct arch *arch = binary->arch;
    for (uint64_t i = 0; i < 2 * (uint64_t)arch->near_jump_bytes; i++) {
        uint64_t address =
            (i < arch->near_jump_bytes ? function.start : function.end) + i - arch->near_jump_bytes;
        if (arch->jump_target(binary_bytes_at(binary, address), address, false) == function.start &&
            starts_instruction(binary, address))
            return true;
    }
    return false;
}

static void mark_side_entries(const struct flow_graph *graph, struct binary *binary,
                              struct range function, const struct far_jumps *far_jumps,
                              uint8_t *marks)
{
    size_t end = vec_count_up_to(&far_jumps->targets, function.end - 1);
    for (size_t i = vec_count_up_to(&far_jumps->targets, function.start); i < end; i++)
        mark_entry(graph, far_jumps->targets.items[i], marks);
    mark_near_jumps(graph, binary, function, function.start - graph->arch->near_jump_bytes, marks);
    mark_near_jumps(graph, binary, function, function.end, marks);
}

static void split_into_blocks(struct flow_graph *graph, const uint8_t *marks)
{
    graph->block_of = allocate(graph->instructions.count, sizeof *graph->block_of);
    for (uint32_t i = 0; i < graph->instructions.count; i++) {
        if (marks[i] & STARTS_BLOCK)
            vec_push(&graph->blocks, (struct block){.first = i, .is_entry = marks[i] & IS_ENTRY});
        vec_last(&graph->blocks)->end = i + 1;
        graph->block_of[i] = (uint32_t)graph->blocks.count - 1;
    }
}

/* A jump that comes after the frame is taken down is a tail call. */
static bool moves_stack_pointer(const struct flow_graph *graph, const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &graph->instructions.items[i];
        for (unsigned j = 0; j < instruction->effect_count; j++) {
            const struct effect *effect = &instruction->effects[j];
            if (effect->target == graph->arch->sp && effect->operation == OPERATION_ADD &&
                effect->b.constant > 0 && i + 16 > block->end)
                return true;
        }
    }
    return false;
}

static bool is_all_padding(const struct flow_graph *graph, const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        if (!graph->instructions.items[i].is_padding)
            return false;
    }
    return true;
}

/* A Go function that has had its stack grown starts again, with its arguments as they were. That is
 * no loop. */
static bool restarts_function(const struct flow_graph *graph, const struct block *block)
{
    for (uint32_t i = block->first; graph->arch->is_go && i < block->end; i++) {
        const struct instruction *call = &graph->instructions.items[i];
        if (call->flow == FLOW_CALL &&
            binary_go_traits(graph->binary, call->target) & GO_IS_MORESTACK)
            return true;
    }
    return false;
}

static void add_jumps(struct flow_graph *graph, const uint8_t *marks, uint32_t tables)
{
    for (uint32_t from = 0; from < tables; from++) {
        const struct block *block = &graph->blocks.items[from];
        const struct instruction *last = &graph->instructions.items[block->end - 1];
        uint32_t target = flow_graph_find(graph, last->target);
        if ((last->flow == FLOW_BRANCH || last->flow == FLOW_JUMP) && target != NOT_FOUND &&
            (target || !restarts_function(graph, block)))
            vec_push(&graph->edges, (struct edge){from, graph->block_of[target], true});
        if (last->flow == FLOW_INDIRECT_JUMP && !moves_stack_pointer(graph, block))
            vec_push(&graph->edges, (struct edge){from, tables, true});
        if (marks[block->first] & IN_TABLE)
            vec_push(&graph->edges, (struct edge){tables, from, true});
    }
    VEC_FOR(edge, &graph->edges)
        graph->blocks.items[edge->to].edge_count++;
}

/* Padding that nothing reaches is never run, so it leads nowhere. */
static void add_fall_throughs(struct flow_graph *graph, uint32_t tables)
{
    for (uint32_t from = 0; from + 1 < tables; from++) {
        struct block *block = &graph->blocks.items[from];
        enum flow flow = graph->instructions.items[block->end - 1].flow;
        bool is_dead = !block->is_entry && !block->edge_count && is_all_padding(graph, block);
        if (!is_dead && (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)) {
            vec_push(&graph->edges, (struct edge){from, from + 1, false});
            block[1].edge_count++;
        }
    }
}

static int by_destination(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    if (a->to != b->to)
        return COMPARE(a->to, b->to);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->is_taken, b->is_taken);
}

void flow_graph_build(struct flow_graph *graph, struct binary *binary, struct range function,
                      const struct far_jumps *far_jumps)
{
    *graph = (struct flow_graph){.arch = binary_arch_at(binary, function.start), .binary = binary};
    decode_function(graph, binary, function);
    if (!graph->instructions.count)
        return;
    OWNED_MEMORY uint8_t *marks = allocate(graph->instructions.count + 1, 1);
    mark_blocks(graph, binary, marks);
    mark_side_entries(graph, binary, function, far_jumps, marks);
    split_into_blocks(graph, marks);

    /* One empty block joins every indirect jump to every table entry, which keeps the edges few. */
    uint32_t tables = (uint32_t)graph->blocks.count;
    vec_push(&graph->blocks, (struct block){0});
    add_jumps(graph, marks, tables);
    add_fall_throughs(graph, tables);
    vec_sort(&graph->edges, by_destination);
    uint32_t edges_before = 0;
    VEC_FOR(block, &graph->blocks) {
        block->first_edge = edges_before;
        block->is_entry |= !block->edge_count;
        edges_before += block->edge_count;
    }
}

bool flow_graph_is_back_edge(const struct flow_graph *graph, const struct edge *edge)
{
    OWNED_MEMORY bool *is_seen = allocate(graph->blocks.count, sizeof *is_seen);
    OWNED_MEMORY uint32_t *pending = allocate(graph->blocks.count, sizeof *pending);
    size_t count = 0;
    bool is_in_loop = edge->from == edge->to;
    if (!is_in_loop)
        pending[count++] = edge->from;
    is_seen[edge->from] = true;
    while (count) {
        uint32_t number = pending[--count];
        if (number == 0)
            return false;
        const struct block *block = &graph->blocks.items[number];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t from = block_edges(graph, block)[i].from;
            is_in_loop |= from == edge->to;
            if (from != edge->to && !is_seen[from])
                pending[count++] = from;
            is_seen[from] = true;
        }
    }
    return is_in_loop;
}

void flow_graph_clear(struct flow_graph *graph)
{
    vec_clear(&graph->instructions);
    vec_clear(&graph->blocks);
    vec_clear(&graph->edges);
    free(TAKE(graph->block_of));
}
