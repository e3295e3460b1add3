/* C++'s operators new and delete.
 *
 * A C++ library's own call malloc, which reports the block. Those of jemalloc and its kind do not,
 * so the shim reports for them. It holds nothing across the call, and exceptions pass through. */
#pragma once

/** Finds the next definitions. Call it once, when the allocator is known. */
void operators_find(void);
