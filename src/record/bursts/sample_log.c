#include "record/bursts/sample_log.h"

#include <xxhash.h>

#define MAX_CALLERS 64

struct sample_log sample_log_make(void)
{
    return (struct sample_log){.callers = TABLE_OF(struct logged_callers),
                               .blocks = TABLE_OF(struct hot_block)};
}

void sample_log_clear(struct sample_log *log)
{
    TABLE_FOR(struct hot_block, block, &log->blocks) {
        VEC_FOR(site, &block->sites)
            vec_clear(&site->samples);
        vec_clear(&block->sites);
        vec_clear(&block->observations);
    }
    table_clear(&log->blocks);
    table_clear(&log->callers);
    vec_clear(&log->samples);
    vec_clear(&log->calls);
    vec_clear(&log->cpu_times);
    log->heat = 0;
}

static uint32_t intern_callers(struct sample_log *log, const struct sample *sample)
{
    uint64_t calls[MAX_CALLERS];
    uint32_t count = 0;
    for (uint32_t i = 1; i < sample->calls.count && count < MAX_CALLERS; i++)
        calls[count++] = sample->calls.frames[i].pc - !sample->calls.frames[i].is_interrupted;
    uint64_t hash = XXH3_64bits_withSeed(calls, count * sizeof *calls, sample->pid);
    bool is_new = false;
    struct logged_callers *callers = table_insert(&log->callers, &hash, &is_new);
    if (is_new) {
        *callers = (struct logged_callers){hash, sample->pid, (uint32_t)log->calls.count, count};
        for (uint32_t i = 0; i < count; i++)
            vec_push(&log->calls, calls[i]);
    }
    return table_index(&log->callers, callers);
}

static struct site *site_at(struct hot_block *block, uint64_t ip, uint32_t instruction)
{
    VEC_FOR(site, &block->sites) {
        if (site->ip == ip)
            return site;
    }
    vec_push(&block->sites, (struct site){.ip = ip, .instruction = instruction});
    return vec_last(&block->sites);
}

/* Blocks from one place, of about one size, are taken to be used alike. */
static uint32_t hash_object(const struct address_space *space, const struct sample *sample)
{
    const struct heap_block *block = &sample->block;
    if (block->id)
        return (uint32_t)XXH3_64bits_withSeed(block->callers,
                                              block->caller_count * sizeof(uint64_t),
                                              (uint64_t)__builtin_clzll(block->size | 1) / 2);
    uint64_t address = sample_scope_address(sample);
    const struct image *image = address_space_image(space, address);
    const struct region *region = address_space_region(space, address);
    const struct symbol *symbol =
        image ? symbol_list_find(&binary_symbols(image->binary)->objects, address - image->bias)
              : NULL;
    uint64_t start = symbol ? (uintptr_t)symbol : region ? region->origin : 0;
    return (uint32_t)(start * HASH_MULTIPLIER >> 32);
}

/* One execution of a string instruction makes any number of accesses. */
static void add_access(struct sample_log *log, struct code_cache *code,
                       const struct address_space *space, const struct sample *sample)
{
    const struct image *image = address_space_image(space, sample->ip);
    if (!image)
        return;
    uint64_t address = sample->ip - image->bias;
    struct function_code *function = code_cache_function(code, image->binary, address);
    uint32_t index = function ? flow_graph_find(&function->graph, address) : NOT_FOUND;
    if (index == NOT_FOUND || !function->graph.instructions.items[index].access_count ||
        function->graph.instructions.items[index].is_repeated)
        return;
    struct hot_block_key key = {function, image->bias, sample->pid,
                                function->graph.block_of[index]};
    struct hot_block *block = table_insert(&log->blocks, &key, NULL);
    block->first_seen = block->first_seen ? block->first_seen : sample->time;
    block->last_sample = (uint32_t)log->samples.count - 1;
    block->heat++;
    block->new_samples++;
    struct site *site = site_at(block, sample->ip, index);
    site->heat++;
    vec_push(&site->samples, (struct site_sample){sample_scope_address(sample), block->last_sample,
                                                  hash_object(space, sample),
                                                  sample->access.method != ADDRESS_UNKNOWN});
}

void sample_log_add(struct sample_log *log, struct code_cache *code, const struct thread *thread,
                    const struct sample *sample)
{
    bool is_user = sample->mode == MODE_USER;
    uint64_t pc = is_user ? sample->ip : sample->calls.count ? sample->calls.frames[0].pc : 0;
    /* The searches by time need it to ascend, even past a record that came late. */
    uint64_t time = MAX(sample->time, log->samples.count ? vec_last(&log->samples)->time : 0);
    uint32_t callers = intern_callers(log, sample);
    vec_push(&log->samples, (struct logged_sample){time, pc, sample->tid, callers});
    log->heat++;
    if (is_user && sample->access.status == ACCESS_MADE && !sample->registers.is_32_bit)
        add_access(log, code, &thread->process->space, sample);
}

void sample_log_fade(struct sample_log *log, double factor)
{
    log->heat *= factor;
    TABLE_FOR(struct hot_block, block, &log->blocks) {
        block->heat *= factor;
        block->spent_ns *= factor;
        block->observed *= factor;
        VEC_FOR(site, &block->sites)
            site->heat *= factor;
    }
}

size_t site_first_sample_from(const struct site *site, size_t index)
{
    size_t low = 0, high = site->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (site->samples.items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct range hot_block_code(const struct hot_block *block)
{
    const struct flow_graph *graph = &block->key.function->graph;
    const struct block *own = &graph->blocks.items[block->key.number];
    const struct instruction *last = &graph->instructions.items[own->end - 1];
    return (struct range){graph->instructions.items[own->first].address + block->key.bias,
                          last->address + last->length + block->key.bias};
}
