/* The shim's end of the shared-memory rings of sample/heap_protocol.h.
 *
 * A lane is a ring with its lock, its stack walker and its memos. A process has a pool of them, and
 * a thread takes a free one for each event. So the shim needs no thread-local storage, which would
 * move the workload's heap, a thread that ends leaves nothing behind, and a signal handler takes
 * another lane. Nothing here changes errno, keeps a descriptor or is a cancellation point. */
#pragma once

#include "preload/memos.h"

struct lane {
    /* Private. */
    struct heap_ring *ring;
    uint32_t head;
    uint32_t checkpoint; /* from this head on, the room and the doorbell need a look */
    uint32_t rung_at;    /* the head when it last rang the doorbell */
    _Atomic uint32_t *lock;

    /* For whoever holds the lane; zero in a new one. */
    unsigned code_generation;
    struct walker walker;
    struct memos memos;
};

/** Finds the recorder that the environment names, and gives the least size that it wants to hear
 *  of. Call it once. `can_track` is false under another libc. */
bool channel_open(bool can_track, uint64_t *min_size);
/** Notes the new pid at once: a child of vfork that allocates would give its own. */
void channel_after_fork(void);

/** Ends the reports for good, also in forked children, and unmaps the lanes. Once it has returned,
 *  no function here makes a system call or reads a clock. False if there was nothing to close, or
 *  it is not this process's own. */
bool channel_close(enum heap_stop reason);
/** Whether it is open, and that of a parent whose memory this process shares after vfork. */
bool channel_is_parents(void);
/** After an allocation has failed: closes it if a limit on memory may be the cause. Returns
 *  whether the allocation is worth repeating. */
bool channel_make_room(size_t size);
/** After mlockall: leaves the limit on locked memory to the program. */
void channel_unlock_memory(void);

/** Lets the recorder open a library that is about to be loaded, and waits a little for that. */
void channel_offer_library(const char *path);

/** A holder may write so much: an unmapping, a stack and a block. */
#define CHANNEL_WORDS_PER_HOLD (3 * (HEAP_HEADER_WORDS + 1) + HEAP_MAX_DEPTH)

/** Waits if the ring is full. NULL if nobody listens any more. */
struct lane *channel_acquire(void);
void channel_release(struct lane *lane);
/** The time for an event. Read it while holding the lane, so that a ring stays in order. */
uint64_t channel_ticks(void);
/** Publishes an event. */
void channel_write(struct lane *lane, uint64_t ticks, enum heap_event_kind kind, uint64_t operand,
                   const uint64_t *words, uint32_t count);
