/* How the allocation shim tells the recorder of heap blocks.
 *
 * The recorder makes one System V shared-memory segment, which needs no descriptor, and names it
 * in the environment. Each process takes rings in it for itself, and maps just those. A ring has
 * one writer at a time, and its events are in time order. Both sides come from one build, so
 * nothing here is a file format. */
#pragma once

#include "host_arch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define HEAP_SHIM_NAME "libmemprof-heap.so"
/** Its value is "SEGMENT_ID:COOKIE:SECCOMP_DEPTH", all in decimal. */
#define HEAP_VARIABLE "MEMPROF_HEAP"

#define HEAP_ASAN_OPTION "verify_asan_link_order=0"

#define HEAP_RING_COUNT 512
#define HEAP_RING_WORDS 32768
#define HEAP_STACK_SLOTS 8192
#define HEAP_MAX_CALLERS 64
/** Of the stack that a ring defined last. Its slot gets the innermost HEAP_MAX_CALLERS. */
#define HEAP_MAX_DEPTH 127
/** Whole pages, whichever size the kernel has. */
#define HEAP_PAGE_BYTES HOST_MAX_PAGE_BYTES
#define HEAP_LINE_BYTES 64

/** An event is a word of ticks, a word with its kind and an operand, and the words noted here. */
enum heap_event_kind {
    HEAP_START = 1, /* a program starts; the operand is its thread pointer */
    HEAP_BYPASSED,  /* likewise, one whose own malloc comes before the shim's */
    HEAP_STACK,     /* defines a slot of this ring: see heap_stack_operand() */
    HEAP_ALLOCATE,  /* the operand is an address, as in all below; size and slot */
    HEAP_FREE,
    HEAP_MAP,           /* size and slot */
    HEAP_UNMAP,         /* size and slot, the slot unused */
    HEAP_POOL_ALLOCATE, /* as HEAP_ALLOCATE and HEAP_FREE, from memprof/pool.h */
    HEAP_POOL_FREE,
    /* These refer to the ring's last HEAP_FREE or HEAP_UNMAP. */
    HEAP_REMAP, /* as HEAP_MAP, if that ended a block */
    HEAP_UNDO,  /* the real call failed, so the block lives on; the operand is its address, or 0 */
};

#define HEAP_HEADER_WORDS 2
#define HEAP_KIND_SHIFT 56
#define HEAP_OPERAND_MASK ((UINT64_C(1) << HEAP_KIND_SHIFT) - 1)

#define HEAP_MAX_BLOCK_BYTES (UINT64_MAX / HEAP_STACK_SLOTS)

static inline uint64_t heap_with_slot(uint64_t number, uint32_t slot)
{
    return number * HEAP_STACK_SLOTS + slot;
}

/** The stack is the outer `kept` callers of the one that the ring defined last, and the `added`
 * that follow the operand, outermost first. */
static inline uint64_t heap_stack_operand(uint32_t kept, uint32_t added, uint32_t slot)
{
    return heap_with_slot(kept * (HEAP_MAX_DEPTH + 1) + added, slot);
}

static inline uint64_t heap_callers_kept(uint64_t operand)
{
    return operand / HEAP_STACK_SLOTS / (HEAP_MAX_DEPTH + 1);
}

static inline uint32_t heap_callers_added(uint64_t operand)
{
    return operand / HEAP_STACK_SLOTS % (HEAP_MAX_DEPTH + 1);
}

/** Positions count words, and wrap. */
struct heap_ring {
    _Alignas(HEAP_LINE_BYTES) _Atomic uint32_t head;
    _Alignas(HEAP_LINE_BYTES) _Atomic uint32_t tail; /* a futex */
    _Atomic uint32_t has_waiter;
    _Alignas(HEAP_PAGE_BYTES) uint64_t words[HEAP_RING_WORDS];
};

/** Marks the owner of a ring that will not be written again. */
#define HEAP_OWNER_RETIRED (UINT32_C(1) << 31)

struct heap_segment {
    uint64_t cookie; /* tells it from a later segment with the same id */
    uint64_t pid_namespace;
    uint64_t min_size;
    bool uses_host_ticks;           /* if not, they are nanoseconds of the recording's clock */
    pthread_mutex_t recorder_alive; /* robust, and held by the recorder while it listens */
    _Atomic uint32_t is_closed;

    _Alignas(HEAP_LINE_BYTES) _Atomic uint32_t doorbell; /* a futex */
    _Atomic uint32_t lacks_rings, has_run_out;           /* now, and ever */
    _Atomic uint32_t is_full; /* the last search for owners that have ended freed no ring */
    _Atomic uint64_t waited_ns;
    _Atomic uint64_t offered_library; /* a thread id above a descriptor of that thread; or 0 */
    _Atomic uint32_t offers_taken;    /* a futex */
    _Atomic uint32_t owners[HEAP_RING_COUNT]; /* a pid, or 0 */
    struct heap_ring rings[HEAP_RING_COUNT];
};

/** Why a process reports no more. Its shim says so by making that many HEAP_PAGE_BYTES of its own
 *  file write-only. The kernel tells the recorder of that, so it works with no ring and from any
 *  namespace. */
enum heap_stop {
    HEAP_STOP_OTHER_LIBC = 1,
    HEAP_STOP_UNREACHABLE,
    HEAP_STOP_NO_RING,
    HEAP_STOP_NO_ROOM,
    HEAP_STOP_SANDBOX,
    HEAP_STOP_MEMORY_LIMIT,
    HEAP_STOP_UNSEEN_FREE,
    HEAP_STOP_END,
};
