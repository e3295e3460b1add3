/* The flow graph and dataflow of each function, built when first asked for. */
#pragma once

#include "flow/dataflow.h"

struct function_code {
    struct binary *binary;
    struct range bounds;
    struct flow_graph graph;
    struct dataflow flow; /* private: use function_code_dataflow() */
};

struct code_cache;

struct code_cache *code_cache_new(void);
void code_cache_free(struct code_cache *cache);
DEFINE_OWNED(code_cache)

/** The function around a link-time address, valid as long as the cache. NULL if its start is not
 *  known or its architecture cannot be decoded. */
struct function_code *code_cache_function(struct code_cache *cache, struct binary *binary,
                                          uint64_t address);

/** Its graph, if that is built already; else NULL. */
const struct flow_graph *code_cache_built_graph(const struct code_cache *cache,
                                                struct binary *binary, uint64_t address);

/** Whether another function has a direct jump to the one that starts at the address. */
bool code_cache_is_jumped_to(struct code_cache *cache, struct binary *binary, uint64_t start);

const struct dataflow *function_code_dataflow(struct function_code *function);
/** Frees its graph and dataflow. code_cache_function() makes them again. */
void function_code_drop(struct function_code *function);
