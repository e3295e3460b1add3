/* Unwinds the calling thread's own stack by .eh_frame, and memoizes the results.
 *
 * A walk depends only on where it starts and on the stack words that it reads. If those are
 * unchanged, so is the result, and comparing them is far cheaper than walking. A walker takes no
 * lock, allocates nothing, and does not fault where the rules are wrong: beyond the bounds of
 * the stack, it has the kernel read for it. */
#pragma once

#include "preload/eh_frame.h"
#include "preload/stack.h"
#include "sample/heap_protocol.h"

#define WALKER_RULES 4096
#define WALKER_COPY_WORDS 256
#define WALKER_SETS 1024
#define WALKER_WAYS 8
#define WALKER_MEMO_WORDS 65536
#define WALKER_MAX_CHECKS (3 * HEAP_MAX_CALLERS)

/** What a function that keeps a frame pointer has at it. */
struct frame_record {
    uint64_t caller_fp, return_address;
};

/** A frame of the shim's own. Not every ABI puts the record at the top, so it has its CFA too. */
struct walk_start {
    const struct frame_record *record;
    uint64_t cfa;
};

struct walk {
    uint64_t callers[HEAP_MAX_CALLERS]; /* one past the instruction, where a signal stopped it */
    uint32_t count;
    uint32_t count_before_signal; /* the rest are code that a signal handler interrupted */

    /* Private. */
    struct walk_start start;
    struct stack_bounds bounds;
    uint64_t copy[WALKER_COPY_WORDS], copy_start; /* of memory beyond the bounds; 0 for none */
    uint64_t checks[WALKER_MAX_CHECKS];
    uint32_t check_count;
    bool can_be_remembered;
};

/** It starts zero-initialised. For one thread at a time. */
struct walker {
    struct walk last;
    /* Private. */
    struct known_rule {
        uint64_t return_address;
        struct frame_rule rule;
    } rules[WALKER_RULES];
    struct memo_way {
        uint16_t key_bits, at; /* `at` is an index into `memos`; 0 for none */
    } sets[WALKER_SETS][WALKER_WAYS];
    uint32_t memo_words;
    uint64_t memos[WALKER_MEMO_WORDS];
};

/** The stack above `start`, from its return address outward. Valid until the next walk. */
const struct walk *walker_walk(struct walker *walker, struct walk_start start,
                               struct stack_bounds bounds);
/** Notes a label, which is not 0, for the last walk. */
void walker_remember(struct walker *walker, uint64_t label);
/** The label of a remembered walk that a new one would repeat, or 0. */
uint64_t walker_recall(struct walker *walker, struct walk_start start, struct stack_bounds bounds);
/** Drops all that it knows of code. */
void walker_forget(struct walker *walker);
