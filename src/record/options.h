/* The options of `memprof record`. A number that is 0 was not given. */
#pragma once

#include "base/vec.h"
#include "record/targets.h"
#include "source/source.h"

#define MAX_STACK_DUMP_BYTES 65528
#define MAX_STACK_FRAMES UINT16_MAX
#define MAX_LDLAT UINT16_MAX
#define HIGHEST_FREQUENCY UINT64_MAX

enum call_graph {
    CALL_GRAPH_DWARF,
    CALL_GRAPH_FRAME_POINTER,
    CALL_GRAPH_LBR,
    CALL_GRAPH_NONE,
};

struct record_options {
    char **command; /* ends with NULL; may be NULL where the targets are running */
    struct targets targets;
    const char *output;
    const struct source *source; /* NULL: the best that the machine has */
    VEC(const char *) events;    /* the text of each -e */
    enum access_op operations;
    uint64_t ldlat; /* cycles */
    bool has_ldlat, is_kernel_only, wants_physical_addresses, wants_cgroups;
    uint64_t period, frequency_hz;
    uint64_t ring_bytes; /* for each CPU's samples */
    uint64_t delay_ns, duration_ns;
    uint64_t heap_min_size;
    bool skips_heap, skips_bursts;
    uint32_t compression_level;
    enum call_graph call_graph;
    uint32_t stack_bytes, max_stack;
    bool is_dry_run, is_json;
    bool is_user_only, keeps_stack, skips_store, is_quiet;
};

static inline void record_options_clear(struct record_options *options)
{
    targets_clear(&options->targets);
    vec_clear(&options->events);
}
