#include "sample/topology.h"

#include "base/cpu_list.h"

void topology_clear(struct topology *topology)
{
    VEC_FOR(node, &topology->cpu_nodes)
        free(node->cpus);
    VEC_FOR(node, &topology->memory_nodes)
        vec_clear(&node->blocks);
    vec_clear(&topology->cpu_nodes);
    vec_clear(&topology->memory_nodes);
    vec_clear(&topology->node_by_cpu);
}

void topology_add_cpu_node(struct topology *topology, struct cpu_node node)
{
    node.cpus = string_copy(node.cpus);
    vec_push(&topology->cpu_nodes, node);
    SCOPED(cpu_list) cpus = {0};
    if (!cpu_list_parse(node.cpus, &cpus))
        return;
    VEC_FOR(cpu, &cpus.numbers) {
        while (topology->node_by_cpu.count <= *cpu)
            vec_push(&topology->node_by_cpu, NO_NUMA_NODE);
        topology->node_by_cpu.items[*cpu] = node.number;
    }
}

void memory_node_add_block(struct memory_node *node, uint64_t block)
{
    while (node->blocks.count <= block / 64)
        vec_push(&node->blocks, 0);
    node->blocks.items[block / 64] |= UINT64_C(1) << block % 64;
}

uint32_t topology_node_of_cpu(const struct topology *topology, uint32_t cpu)
{
    return cpu < topology->node_by_cpu.count ? topology->node_by_cpu.items[cpu] : NO_NUMA_NODE;
}

uint32_t topology_node_of_memory(const struct topology *topology, uint64_t address)
{
    if (!address || !topology->block_bytes)
        return NO_NUMA_NODE;
    uint64_t block = address / topology->block_bytes;
    uint32_t found = NO_NUMA_NODE;
    VEC_FOR(node, &topology->memory_nodes) {
        if (block / 64 >= node->blocks.count || !(node->blocks.items[block / 64] >> block % 64 & 1))
            continue;
        if (found != NO_NUMA_NODE)
            return NO_NUMA_NODE;
        found = node->number;
    }
    return found;
}
