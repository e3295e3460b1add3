#include "preload/report.h"

#include "preload/allocators.h"
#include "preload/channel.h"
#include "preload/real.h"
#include "preload/symbols.h"

#include <unistd.h>

#define LABEL_IS_SET (UINT64_C(1) << 63)
/* The stack passes through the shim, so an allocator is making the call. */
#define LABEL_IS_NESTED (UINT64_C(1) << 62)

static atomic_bool has_started, is_reporting;
static _Atomic unsigned code_generation;
static uint64_t min_size;
static bool is_bypassed;
static size_t (*usable_size)(void *); /* NULL unless it is the allocator's own */

/* musl lacks it. */
#pragma weak __register_atfork
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

/* The two that each malloc and free pass are compiled as one piece. */
#define HOT_PATH __attribute__((flatten, noinline))

static inline void report_plain(enum heap_event_kind kind, uint64_t operand, const uint64_t *words,
                                uint32_t count)
{
    struct lane *lane = is_reporting ? channel_acquire() : NULL;
    if (lane) {
        channel_write(lane, kind, operand, words, count);
        channel_release(lane);
    }
}

/* Libraries allocate before the shim's constructor runs, some even before libc's has. */
static __attribute__((noinline)) void start_reports(void)
{
    real_find();
    if (!environ || atomic_exchange(&has_started, true) ||
        !channel_open(objects_start(), &min_size))
        return;
    stack_start();
    real.shim = object_around((uintptr_t)&real).range;
    real.allocator = object_around((uintptr_t)real.malloc).range;
    if (code_range_holds(real.allocator, (uintptr_t)real.malloc_usable_size))
        usable_size = real.malloc_usable_size;
    is_bypassed = symbol_before_shim("malloc") != NULL;
    allocators_start();
    is_reporting = true;
    report_plain(is_bypassed ? HEAP_BYPASSED : HEAP_START, (uintptr_t)host_thread_pointer(), NULL,
                 0);
}

void report_prepare(void)
{
    if (!has_started)
        start_reports();
}

static __attribute__((constructor)) void start_with_program(void)
{
    report_prepare();
    if (is_reporting)
        __register_atfork(NULL, NULL, channel_after_fork, NULL);
}

/* A stack's label is its hash, which also picks its slot. */
static __attribute__((noinline)) uint64_t
walk_and_define(struct lane *lane, struct walk_start frame, struct stack_bounds bounds)
{
    const struct walk *walk = walker_walk(&lane->walker, frame, bounds);
    uint64_t callers[HEAP_MAX_CALLERS], hash = 0, flags = LABEL_IS_SET;
    uint32_t count = 0;
    for (uint32_t i = 0; i < walk->count; i++) {
        if (code_range_holds(real.shim, walk->callers[i])) {
            flags |= i < walk->count_before_signal ? LABEL_IS_NESTED : 0;
            continue;
        }
        callers[count++] = walk->callers[i];
        hash = (hash ^ walk->callers[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    uint64_t label = hash >> 2 | flags;
    uint32_t slot = label % HEAP_STACK_SLOTS;
    if (lane->stack_labels[slot] != label)
        channel_write(lane, HEAP_STACK, heap_with_slot(count, slot), callers, count);
    lane->stack_labels[slot] = label;
    return label;
}

static uint64_t label_stack(struct lane *lane, struct walk_start frame)
{
    struct stack_bounds bounds = stack_bounds_of((uintptr_t)frame.record);
    unsigned generation = atomic_load_explicit(&code_generation, memory_order_relaxed);
    if (lane->code_generation != generation) {
        lane->code_generation = generation;
        walker_forget(&lane->walker);
    }
    uint64_t recalled = walker_recall(&lane->walker, frame, bounds);
    if (recalled && lane->stack_labels[recalled % HEAP_STACK_SLOTS] == recalled)
        return recalled;
    uint64_t label = walk_and_define(lane, frame, bounds);
    if (!recalled)
        walker_remember(&lane->walker, label);
    return label;
}

static inline void write_block(struct lane *lane, struct walk_start frame,
                               enum heap_event_kind kind, void *start, size_t size)
{
    uint64_t label = label_stack(lane, frame);
    uint64_t word = heap_with_slot(size, label % HEAP_STACK_SLOTS);
    if (kind == HEAP_ALLOCATE || !(label & LABEL_IS_NESTED))
        channel_write(lane, kind, (uintptr_t)start, &word, 1);
}

static inline void report_block(struct walk_start frame, enum heap_event_kind kind, void *start,
                                size_t size)
{
    struct lane *lane = is_reporting && size >= min_size ? channel_acquire() : NULL;
    if (lane) {
        write_block(lane, frame, kind, start, size);
        channel_release(lane);
    }
}

HOT_PATH void report_allocation(struct walk_start frame, void *block, size_t size)
{
    if (block)
        report_block(frame, HEAP_ALLOCATE, block, size);
}

HOT_PATH void report_free(void *block)
{
    if (block && !(min_size && usable_size && usable_size(block) < min_size))
        report_plain(HEAP_FREE, (uintptr_t)block, NULL, 0);
}

HOT_PATH void report_foreign_free(void *block)
{
    if (block)
        report_plain(HEAP_FREE, (uintptr_t)block, NULL, 0);
}

__attribute__((noinline)) void report_failed_realloc(void *block)
{
    if (block)
        report_plain(HEAP_UNDO, (uintptr_t)block, NULL, 0);
}

void report_pool_allocation(struct walk_start frame, void *block, size_t size)
{
    if (size && size <= HEAP_MAX_BLOCK_BYTES && host_untagged(block) <= HEAP_OPERAND_MASK)
        report_block(frame, HEAP_POOL_ALLOCATE, block, size);
}

void report_pool_free(void *block)
{
    if (host_untagged(block) <= HEAP_OPERAND_MASK)
        report_plain(HEAP_POOL_FREE, (uintptr_t)block, NULL, 0);
}

void report_mapping(struct walk_start frame, void *start, size_t size)
{
    uint64_t caller = host_unsigned_return(frame.record->return_address);
    if (!is_bypassed && !code_range_holds(real.allocator, caller))
        report_block(frame, HEAP_MAP, start, size);
}

void report_unmapping(void *start, size_t size)
{
    uint64_t word = heap_with_slot(page_up(size), 0);
    if (page_down((uintptr_t)start) == (uintptr_t)start)
        report_plain(HEAP_UNMAP, (uintptr_t)start, &word, 1);
}

struct lane *report_remap_begin(void *old, size_t old_size)
{
    struct lane *lane = is_reporting ? channel_acquire() : NULL;
    uint64_t word = heap_with_slot(page_up(old_size), 0);
    if (lane)
        channel_write(lane, HEAP_UNMAP, (uintptr_t)old, &word, 1);
    return lane;
}

void report_remap_end(struct lane *lane, struct walk_start frame, void *start, size_t size)
{
    if (!lane)
        return;
    if (start)
        write_block(lane, frame, HEAP_REMAP, start, size);
    else
        channel_write(lane, HEAP_UNDO, 0, NULL, 0);
    channel_release(lane);
}

void report_unload(void)
{
    code_generation++;
}
