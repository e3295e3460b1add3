/* The recorder's end of the shim's rings. A thread of its own empties them into a backlog of
 * bounded size; past that, the workload waits. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "binary/held_files.h"
#include "sample/heap_protocol.h"

/** Whole events of one ring, as untrusted as the workload's memory. */
struct heap_chunk {
    struct heap_chunk *next;
    uint32_t ring, pid;
    bool is_last; /* of this owner */
    uint32_t count;
    uint64_t words[];
};

struct heap_rings;

/** The calling thread must outlive the result: its end tells the shim that the recorder is gone. */
struct error *heap_rings_open(uint64_t min_size, struct heap_rings **out) MUST_CHECK;
void heap_rings_free(struct heap_rings *rings);
DEFINE_OWNED(heap_rings)

/** The value of HEAP_VARIABLE. The caller frees it. */
char *heap_rings_name(const struct heap_rings *rings);
/** Starts the thread, which also passes the libraries that the shim offers to `held`. */
struct error *heap_rings_start(struct heap_rings *rings, struct held_files *held) MUST_CHECK;
/** Tells the workload to stop reporting. What it has reported can still be taken. */
void heap_rings_close(struct heap_rings *rings);

/** Hands over the chunks so far, oldest first, which hold every event up to a time in the past.
 *  That time is translated into *ticks. Times must not go back by much. For one thread. */
struct heap_chunk *heap_rings_take(struct heap_rings *rings, uint64_t time_ns, uint64_t *ticks);
/** Frees a chunk, which makes room in the backlog. */
void heap_rings_return(struct heap_rings *rings, struct heap_chunk *chunk);

/** Whether the backlog is worth hurrying for. */
bool heap_rings_are_busy(const struct heap_rings *rings);
/** Whether a thread has ever found all the rings taken. */
bool heap_rings_have_run_out(const struct heap_rings *rings);
/** How long the workload's threads have waited for room, in all. */
uint64_t heap_rings_waited_ns(const struct heap_rings *rings);
