/* Reads this machine's NUMA nodes from sysfs. */
#pragma once

#include "sample/topology.h"

/** A kernel without NUMA has no nodes. Their memory is of use only with physical addresses. */
void host_read_topology(struct topology *topology, bool with_memory);
