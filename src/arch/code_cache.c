#include "arch/code_cache.h"

#include "base/table.h"

struct cached_function {
    struct function_key {
        const struct binary *binary;
        uint64_t start;
    } key;
    struct function_code *code;
};

struct code_cache {
    struct table functions;
};

struct code_cache *code_cache_new(void)
{
    struct code_cache *cache = NEW(struct code_cache);
    cache->functions = TABLE_OF(struct cached_function);
    return cache;
}

void code_cache_free(struct code_cache *cache)
{
    if (!cache)
        return;
    TABLE_FOR(struct cached_function, function, &cache->functions) {
        dataflow_clear(&function->code->flow);
        flow_graph_clear(&function->code->graph);
        free(function->code);
    }
    table_clear(&cache->functions);
    free(cache);
}

struct function_code *code_cache_function(struct code_cache *cache, struct binary *binary,
                                          uint64_t address)
{
    const struct arch *arch = arch_for_machine(binary->file->header.e_machine);
    struct range bounds;
    if (!arch || !binary_function_at(binary, address, &bounds))
        return NULL;
    struct function_key key = {binary, bounds.start};
    struct cached_function *function = table_insert(&cache->functions, &key, NULL);
    if (!function->code) {
        function->code = NEW(struct function_code);
        function->code->bounds = bounds;
        flow_graph_build(&function->code->graph, arch, binary, bounds);
    }
    return function->code;
}

const struct dataflow *function_code_dataflow(struct function_code *function)
{
    if (!function->flow.graph)
        dataflow_build(&function->flow, &function->graph);
    return &function->flow;
}
