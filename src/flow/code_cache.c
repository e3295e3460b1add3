#include "flow/code_cache.h"

#include "base/table.h"

/* Two functions can share a start, where a symbol and the unwind information disagree. */
struct function_key {
    const struct binary *binary;
    struct range bounds;
};

struct cached_function {
    struct function_key key;
    struct function_code *code;
};

struct cached_binary {
    const struct binary *key;
    struct far_jumps far_jumps;
};

struct code_cache {
    struct table functions, binaries;
};

struct code_cache *code_cache_new(void)
{
    struct code_cache *cache = NEW(struct code_cache);
    cache->functions = TABLE_OF(struct cached_function);
    cache->binaries = TABLE_OF(struct cached_binary);
    return cache;
}

void code_cache_free(struct code_cache *cache)
{
    if (!cache)
        return;
    TABLE_FOR(struct cached_function, function, &cache->functions) {
        function_code_drop(function->code);
        free(function->code);
    }
    TABLE_FOR(struct cached_binary, binary, &cache->binaries)
        far_jumps_clear(&binary->far_jumps);
    table_clear(&cache->functions);
    table_clear(&cache->binaries);
    free(cache);
}

static const struct far_jumps *far_jumps_of(struct code_cache *cache, struct binary *binary)
{
    bool is_new = false;
    struct cached_binary *entry = table_insert(&cache->binaries, &binary, &is_new);
    if (is_new)
        entry->far_jumps = far_jumps_find(binary);
    return &entry->far_jumps;
}

struct function_code *code_cache_function(struct code_cache *cache, struct binary *binary,
                                          uint64_t address)
{
    struct range bounds;
    if (!binary->arch || !binary_function_at(binary, address, &bounds))
        return NULL;
    struct function_key key = {binary, bounds};
    struct cached_function *entry = table_insert(&cache->functions, &key, NULL);
    if (!entry->code) {
        entry->code = NEW(struct function_code);
        *entry->code = (struct function_code){binary, .bounds = bounds};
    }
    if (!entry->code->graph.arch)
        flow_graph_build(&entry->code->graph, binary, bounds, far_jumps_of(cache, binary));
    return entry->code;
}

const struct flow_graph *code_cache_built_graph(const struct code_cache *cache,
                                                struct binary *binary, uint64_t address)
{
    struct function_key key = {.binary = binary};
    const struct cached_function *entry = binary_function_at(binary, address, &key.bounds)
                                              ? table_find(&cache->functions, &key)
                                              : NULL;
    return entry && entry->code->graph.arch ? &entry->code->graph : NULL;
}

bool code_cache_is_jumped_to(struct code_cache *cache, struct binary *binary, uint64_t start)
{
    struct range bounds;
    return binary_function_at(binary, start, &bounds) &&
           function_is_jumped_to(binary, bounds, far_jumps_of(cache, binary));
}

const struct dataflow *function_code_dataflow(struct function_code *function)
{
    if (!function->flow.graph)
        dataflow_build(&function->flow, &function->graph, NULL);
    return &function->flow;
}

void function_code_drop(struct function_code *function)
{
    dataflow_clear(&function->flow);
    flow_graph_clear(&function->graph);
    *function = (struct function_code){function->binary, .bounds = function->bounds};
}
