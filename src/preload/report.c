#include "preload/report.h"

#include "preload/allocators.h"
#include "preload/channel.h"
#include "preload/real.h"
#include "preload/symbols.h"

#include <unistd.h>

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
        channel_write(lane, channel_ticks(), kind, operand, words, count);
        channel_release(lane);
    }
}

/* Libraries allocate before the shim's constructor runs, some even before libc's has. */
static __attribute__((cold, noinline)) void start_reports(void)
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

static __attribute__((noinline)) struct stack_label walk_and_define(struct lane *lane,
                                                                    uint64_t ticks,
                                                                    struct walk_start frame,
                                                                    struct stack_bounds bounds)
{
    unsigned generation = atomic_load_explicit(&code_generation, memory_order_relaxed);
    if (lane->code_generation != generation) {
        lane->code_generation = generation;
        walker_forget(&lane->walker);
        memos_forget(&lane->memos);
    }
    struct walked_stack stack = walker_walk(&lane->walker, frame, bounds);
    struct stack_label label = memos_add(&lane->memos, &stack, frame, bounds);
    channel_write(lane, ticks, HEAP_STACK, heap_stack_operand(stack.kept, stack.added, label.slot),
                  stack.callers, stack.added);
    return label;
}

static inline void write_block(struct lane *lane, struct walk_start frame,
                               enum heap_event_kind kind, void *start, size_t size)
{
    /* After the search for the stack, this would wait for its cache misses. */
    uint64_t ticks = channel_ticks();
    struct stack_bounds bounds = stack_bounds_of((uintptr_t)frame.record);
    const struct stack_label *recalled =
        lane->code_generation == atomic_load_explicit(&code_generation, memory_order_relaxed)
            ? memos_recall(&lane->memos, frame, bounds)
            : NULL;
    struct stack_label label = recalled ? *recalled : walk_and_define(lane, ticks, frame, bounds);
    uint64_t word = heap_with_slot(size, label.slot);
    if (kind == HEAP_ALLOCATE || !label.is_nested)
        channel_write(lane, ticks, kind, (uintptr_t)start, &word, 1);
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

static __attribute__((cold, noinline)) bool is_too_small(void *block)
{
    return usable_size && usable_size(block) < min_size;
}

HOT_PATH void report_free(void *block)
{
    if (block && !(min_size && is_too_small(block)))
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
        channel_write(lane, channel_ticks(), HEAP_UNMAP, (uintptr_t)old, &word, 1);
    return lane;
}

void report_remap_end(struct lane *lane, struct walk_start frame, void *start, size_t size)
{
    if (!lane)
        return;
    if (start)
        write_block(lane, frame, HEAP_REMAP, start, size);
    else
        channel_write(lane, channel_ticks(), HEAP_UNDO, 0, NULL, 0);
    channel_release(lane);
}

void report_unload(void)
{
    code_generation++;
}
