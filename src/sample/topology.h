/* The NUMA nodes of the recorded machine: their CPUs and their physical memory. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

#define NO_NUMA_NODE UINT32_MAX
#define MAX_NUMA_NODES 1024 /* the kernel's limit */

struct cpu_node {
    uint32_t number;
    uint64_t total_kb, free_kb;
    char *cpus; /* as in "0-3,8"; empty for a node of memory alone */
};

struct memory_node {
    uint32_t number;
    VEC(uint64_t) blocks; /* a bitmap */
};

/** Empty if the recording does not have it. */
struct topology {
    VEC(struct cpu_node) cpu_nodes;
    VEC(struct memory_node) memory_nodes;
    uint64_t block_bytes;
    VEC(uint32_t) node_by_cpu; /* private */
};

void topology_clear(struct topology *topology);
/** Copies `node.cpus`. */
void topology_add_cpu_node(struct topology *topology, struct cpu_node node);
void memory_node_add_block(struct memory_node *node, uint64_t block);

/* These give NO_NUMA_NODE where it is not known. */
uint32_t topology_node_of_cpu(const struct topology *topology, uint32_t cpu);
/** The address is physical, or 0. A block that two nodes list has neither. */
uint32_t topology_node_of_memory(const struct topology *topology, uint64_t address);
