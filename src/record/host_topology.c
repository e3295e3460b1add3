#include "record/host_topology.h"

#include "base/cpu_list.h"
#include "base/file.h"
#include "record/host.h"
#include "source/pmu.h"

#include <glob.h>
#include <string.h>

static uint64_t kilobytes(const char *directory, unsigned node, const char *name)
{
    OWNED_MEMORY char *path = string_format("%s/meminfo", directory);
    OWNED_MEMORY char *key = string_format("Node %u %s", node, name);
    OWNED_MEMORY char *value = host_proc_field(path, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

/* The node's directory has a link, memoryN, for each of its blocks. */
static void add_memory(struct topology *topology, const char *directory, unsigned number)
{
    OWNED_MEMORY char *pattern = string_format("%s/memory[0-9]*", directory);
    struct memory_node node = {.number = number};
    glob_t links = {0};
    glob(pattern, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++)
        memory_node_add_block(
            &node, strtoull(strrchr(links.gl_pathv[i], '/') + strlen("/memory"), NULL, 10));
    globfree(&links);
    if (node.blocks.count)
        vec_push(&topology->memory_nodes, node);
}

static char *system_line(const char *name)
{
    OWNED_MEMORY char *path = string_format("%s/devices/system/%s", sysfs_root(), name);
    return file_first_line(path);
}

void host_read_topology(struct topology *topology, bool with_memory)
{
    OWNED_MEMORY char *online = system_line("node/online");
    OWNED_MEMORY char *block_size = with_memory ? system_line("memory/block_size_bytes") : NULL;
    SCOPED(cpu_list) nodes = {0};
    if (!online || !cpu_list_parse(online, &nodes))
        return;
    topology->block_bytes = block_size ? strtoull(block_size, NULL, 16) : 0;
    VEC_FOR(node, &nodes.numbers) {
        OWNED_MEMORY char *directory =
            string_format("%s/devices/system/node/node%u", sysfs_root(), *node);
        OWNED_MEMORY char *list = string_format("%s/cpulist", directory);
        OWNED_MEMORY char *cpus = file_first_line(list);
        topology_add_cpu_node(
            topology, (struct cpu_node){*node, kilobytes(directory, *node, "MemTotal"),
                                        kilobytes(directory, *node, "MemFree"), cpus ? cpus : ""});
        if (topology->block_bytes)
            add_memory(topology, directory, *node);
    }
}
