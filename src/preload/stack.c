#include "preload/stack.h"

#include "host_arch.h"
#include "preload/objects.h"
#include "preload/symbols.h"

#include <stdatomic.h>

/* The kernel leaves twice this free below the main stack, unless it is told where to map. */
#define MAIN_STACK_BYTES (UINT64_C(64) << 20)
/* So much can be read from host_thread_descriptor() on. */
#define DESCRIPTOR_WORDS 256
#define NO_SUCH_WORD DESCRIPTOR_WORDS

struct stack_block {
    uint64_t start, size;
};

static uint64_t main_stack_end;
static const uint64_t *main_descriptor;
static _Atomic unsigned block_word; /* of a descriptor; 0 until it is searched for */
/* As when coroutines' stacks and guard pages are cut from a thread's own. */
static atomic_bool stacks_have_holes;

void stack_start(void)
{
    const uint64_t *end = symbol_after_shim("__libc_stack_end");
    main_stack_end = end ? *end : 0;
    main_descriptor = host_thread_descriptor();
}

/* pthread_getattr_np would allocate and lock. The members that it reads are private, but are the
 * only two in a row that describe a block which ends just after the descriptor. */
static __attribute__((noinline)) unsigned find_block_word(const uint64_t *descriptor)
{
    uint64_t own = (uintptr_t)descriptor;
    for (unsigned word = 1; word + 1 < DESCRIPTOR_WORDS; word++) {
        uint64_t start = descriptor[word], size = descriptor[word + 1];
        if (start < own && size < start && start + size - own < HOST_DESCRIPTOR_REACH)
            return word;
    }
    return NO_SUCH_WORD;
}

/* Up to the descriptor; empty in the main thread. */
static inline struct stack_block thread_stack(void)
{
    const uint64_t *descriptor = host_thread_descriptor();
    if (descriptor == main_descriptor || !main_descriptor)
        return (struct stack_block){0};
    unsigned word = atomic_load_explicit(&block_word, memory_order_relaxed);
    if (!word) {
        word = find_block_word(descriptor);
        block_word = word;
    }
    uint64_t start = word == NO_SUCH_WORD ? 0 : descriptor[word];
    return (struct stack_block){start, start ? (uintptr_t)descriptor - start : 0};
}

struct stack_bounds stack_bounds_of(uint64_t frame)
{
    if (!atomic_load_explicit(&stacks_have_holes, memory_order_relaxed)) {
        if (main_stack_end - frame < MAIN_STACK_BYTES)
            return (struct stack_bounds){main_stack_end, true};
        struct stack_block block = thread_stack();
        if (frame - block.start < block.size)
            return (struct stack_bounds){block.start + block.size, true};
    }
    return (struct stack_bounds){page_down(frame) + page_bytes, false};
}

static bool overlaps(struct stack_block a, struct stack_block b)
{
    return a.start - b.start < b.size || b.start - a.start < a.size;
}

void stack_note_unmapping(const void *start, uint64_t size)
{
    struct stack_block range = {(uintptr_t)start, size}, own = thread_stack();
    if (overlaps(range,
                 (struct stack_block){main_stack_end - MAIN_STACK_BYTES, MAIN_STACK_BYTES}) ||
        (own.size && overlaps(range, own)))
        stacks_have_holes = true;
}
