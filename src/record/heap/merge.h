/* Applies the events of all the shim's rings to their processes' heaps, in time order. */
#pragma once

#include "process/heap.h"
#include "record/heap/rings.h"
#include "record/heap/untracked.h"

enum heap_tracking {
    TRACKING_NOT_OURS, /* the process is not known to descend from the command */
    TRACKING_PENDING,  /* its program has started, and its shim has not reported yet */
    TRACKING_ON,
    TRACKING_ABANDONED, /* its shim could report no more */
};

struct tracked_process {
    struct heap heap;
    enum heap_tracking tracking;
    unsigned cause; /* why it lacks blocks, or 0: an enum heap_stop or enum untracked_cause */
    const char
        *name; /* of its program, interned; NULL unless that is the command or has a sample */
    uint64_t thread_pointer; /* of its main thread; 0 once the machine has been told */
};

/** Its frees are no longer reported, so its blocks are forgotten. */
void tracked_process_abandon(struct tracked_process *process, unsigned cause);

struct heap_merge;

/** Borrows the rings. */
struct heap_merge *heap_merge_new(struct heap_rings *rings);
void heap_merge_free(struct heap_merge *merge);

/** Applies the events up to a time, which must have passed. */
void heap_merge_advance(struct heap_merge *merge, uint64_t time_ns);
uint64_t heap_merge_next_block_id(const struct heap_merge *merge);
/** Whether any program has announced its shim. */
bool heap_merge_any_shim_started(const struct heap_merge *merge);

/** Valid as long as the merge. */
struct tracked_process *heap_merge_process(struct heap_merge *merge, uint32_t pid)
    __attribute__((returns_nonnull));
/** Each process so far; NULL after the last. */
struct tracked_process *heap_merge_process_at(const struct heap_merge *merge, size_t index);
