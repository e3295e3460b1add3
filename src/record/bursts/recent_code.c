#include "record/bursts/recent_code.h"

#define RECENT_SAMPLES 48
#define HOT_LOOP_SHARE 0.1
#define SMALL_LOOP_BYTES 256
/* How far on from a sample's block references are looked for. */
#define REFERENCE_BLOCKS 8
#define REFERENCE_RETRY_NS (2 * NS_PER_SECOND)

struct loaded_instruction recent_code_at(const struct recent_code *recent, uint64_t pc)
{
    const struct image *image = address_space_image(recent->space, pc);
    struct function_code *function =
        image ? code_cache_function(recent->code, image->binary, pc - image->bias) : NULL;
    uint32_t index = function ? flow_graph_holding(&function->graph, pc - image->bias) : NOT_FOUND;
    return index == NOT_FOUND ? (struct loaded_instruction){0}
                              : (struct loaded_instruction){function, index, image->bias};
}

static void add_loop(struct loop_nest *nest, struct loaded_loop loop)
{
    for (unsigned i = 0; i < nest->depth; i++) {
        if (nest->loops[i].plan == loop.plan)
            return;
    }
    if (loop.plan && nest->depth < MAX_NEST_DEPTH)
        nest->loops[nest->depth++] = loop;
}

void recent_code_add_loops(const struct recent_code *recent, struct loaded_instruction at,
                           struct loop_nest *nest)
{
    if (!at.function)
        return;
    const struct loops *loops = &loop_plans_function(recent->loop_plans, at.function)->loops;
    for (uint32_t header = loops->header[at.function->graph.block_of[at.index]];
         header != NOT_FOUND; header = loops->parent[header])
        add_loop(nest, (struct loaded_loop){
                           loop_plans_find(recent->loop_plans, at.function, header), at.bias});
}

struct instruction_pair instruction_pair_at(struct loaded_instruction at)
{
    const struct flow_graph *graph = &at.function->graph;
    for (uint32_t i = at.index + 1; i-- > graph->blocks.items[graph->block_of[at.index]].first;) {
        const struct instruction *instruction = &graph->instructions.items[i];
        uint64_t ip = instruction->address + at.bias;
        if (instruction->flow == FLOW_NEXT && !instruction->is_repeated && !instruction->is_padding)
            return (struct instruction_pair){ip, ip + instruction->length};
    }
    return (struct instruction_pair){0};
}

static bool is_untried(struct table *all, struct instruction_pair pair)
{
    struct tried_reference *tried = table_insert(all, &pair.ip, NULL);
    uint64_t now = clock_now_ns();
    if (!pair.ip || (tried->time && now < tried->time + REFERENCE_RETRY_NS))
        return false;
    tried->time = now;
    return true;
}

/* Code that runs seldom has few samples, but lies next to code that has. */
void recent_code_offer_references(const struct recent_code *recent, uint32_t tid,
                                  struct table *tried, size_t wanted, struct instruction_pair *out)
{
    const struct sample_log *log = recent->log;
    size_t count = 0;
    for (uint32_t step = 0; step < REFERENCE_BLOCKS && wanted; step++) {
        for (size_t back = 1; back <= MIN(RECENT_SAMPLES, log->samples.count); back++) {
            const struct logged_sample *sample = &log->samples.items[log->samples.count - back];
            struct loaded_instruction at = recent_code_at(recent, sample->pc);
            if (sample->tid != tid || !at.function)
                continue;
            const struct flow_graph *graph = &at.function->graph;
            uint32_t number = graph->block_of[at.index] + step;
            if (number + 1 >= graph->blocks.count)
                continue;
            at.index = graph->blocks.items[number].end - 1;
            if (is_untried(tried, instruction_pair_at(at)))
                out[count++] = instruction_pair_at(at);
            if (count == wanted)
                return;
        }
    }
}

static size_t count_within(const uint64_t *pcs, size_t count, uint64_t start, uint64_t end)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += pcs[i] >= start && pcs[i] < end;
    return found;
}

static size_t recent_pcs(const struct recent_code *recent, uint64_t pcs[RECENT_SAMPLES])
{
    const struct sample_log *log = recent->log;
    size_t count = 0;
    for (size_t back = 1; back <= MIN(RECENT_SAMPLES, log->samples.count); back++) {
        const struct logged_sample *sample = &log->samples.items[log->samples.count - back];
        if (logged_callers_of(log, sample)->pid == recent->pid)
            pcs[count++] = sample->pc;
    }
    return count;
}

double recent_code_spread(const struct recent_code *recent)
{
    uint64_t pcs[RECENT_SAMPLES];
    size_t count = recent_pcs(recent, pcs), alone = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t line = pcs[i] - pcs[i] % CACHE_LINE_BYTES;
        alone += count_within(pcs, count, line, line + CACHE_LINE_BYTES) == 1;
    }
    return count ? (double)alone / (double)count : 0;
}

void recent_code_hot_loops(const struct recent_code *recent, struct hot_loop out[MAX_HOT_LOOPS])
{
    uint64_t pcs[RECENT_SAMPLES];
    size_t count = recent_pcs(recent, pcs), found = 0;
    for (size_t i = 0; i < count && found < MAX_HOT_LOOPS; i++) {
        struct loop_nest nest = {0};
        size_t near =
            count_within(pcs, count, pcs[i] - SMALL_LOOP_BYTES, pcs[i] + SMALL_LOOP_BYTES);
        if ((double)near >= HOT_LOOP_SHARE * (double)count)
            recent_code_add_loops(recent, recent_code_at(recent, pcs[i]), &nest);
        if (!nest.depth)
            continue;
        struct range code = nest.loops[0].plan->code;
        struct hot_loop loop = {code.start + nest.loops[0].bias, code.end + nest.loops[0].bias, 0};
        loop.share = (double)count_within(pcs, count, loop.start, loop.end) / (double)count;
        bool is_new = true;
        for (size_t j = 0; j < found; j++)
            is_new &= out[j].start != loop.start;
        if (is_new && loop.share >= HOT_LOOP_SHARE && loop.end - loop.start <= SMALL_LOOP_BYTES)
            out[found++] = loop;
    }
}
