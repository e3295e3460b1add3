/* Turns the workload's calls into events. Each function does nothing unless a recorder listens.
 *
 * A block is reported after the real call has made it, and its end before the real call, so that
 * the events of one address are in order whichever threads they come from. */
#pragma once

#include "host_arch.h"
#include "preload/walker.h"

#include <stddef.h>

/** For an exported function to pass on. That must not be a tail call. */
#define THIS_FRAME ((struct walk_start){__builtin_frame_address(0), HOST_THIS_CFA})

struct lane;

/** Finds the real functions and, once there is an environment, the recorder. */
void report_prepare(void);

/** `block` may be NULL in these. */
void report_allocation(struct walk_start frame, void *block, size_t size);
void report_free(void *block);
/** For a block that need not be from the allocator that malloc leads to. */
void report_foreign_free(void *block);
void report_failed_realloc(void *block);

/** A block that the program says it has carved from another. */
void report_pool_allocation(struct walk_start frame, void *block, size_t size);
void report_pool_free(void *block);

/** An allocator's own mappings are left out. */
void report_mapping(struct walk_start frame, void *start, size_t size);
void report_unmapping(void *start, size_t size);
/** These go around mremap, the first one's result to the second. `start` is NULL for a failure. */
struct lane *report_remap_begin(void *old, size_t old_size);
void report_remap_end(struct lane *lane, struct walk_start frame, void *start, size_t size);
/** Code has been unloaded, so what is known of its addresses no longer holds. */
void report_unload(void);
