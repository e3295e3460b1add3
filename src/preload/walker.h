/* Unwinds the calling thread's own stack by .eh_frame, as far as it differs from the last one.
 *
 * From any frame outward, a walk depends only on that frame's registers and on the stack words that
 * it reads. If those are as in the last walk, so is the rest, and comparing them is far cheaper
 * than walking. A walker takes no lock, allocates
 * nothing, and does not fault where the rules are wrong: beyond the bounds of the stack, it has
 * the kernel read for it. */
#pragma once

#include "preload/eh_frame.h"
#include "preload/stack.h"
#include "sample/heap_protocol.h"

#define WALKER_RULES 16384
#define WALKER_RULE_BUCKETS 16384
#define WALKER_COPY_WORDS 256
/** More than a block needs, so that some can return before the whole has to be walked again. */
#define WALKER_FRAMES (HEAP_MAX_CALLERS + 16)
/** The CFA, the return address, and fp for each of three places. */
#define WALKER_WORDS_PER_FRAME 5
#define WALKER_WORDS (WALKER_FRAMES * WALKER_WORDS_PER_FRAME)

/** What a function that keeps a frame pointer has at it. */
struct frame_record {
    uint64_t caller_fp, return_address;
};

/** A frame of the shim's own. Not every ABI puts the record at the top, so it has its CFA too. */
struct walk_start {
    const struct frame_record *record;
    uint64_t cfa;
};

/** A word that a walk has read. */
struct stack_word {
    uint64_t address, value;
    uint64_t sp, fp_source; /* of the frame that it returns to; 0 if no walk can join there */
    enum word_role {
        WORD_OTHER,
        WORD_RETURN_ADDRESS,
        WORD_INTERRUPTED_PC
    } role;
    /* Of the stack from here outward. */
    uint8_t depth;
    bool is_nested;
};

/** A stack, and how it differs from the one before. The shim's own frames are no callers. */
struct walked_stack {
    uint32_t kept, added; /* callers; together at most HEAP_MAX_DEPTH */
    /* Those added, outermost first. One past the instruction, where a signal stopped it. */
    const uint64_t *callers;
    const struct stack_word *words; /* all that it depends on, outermost first */
    uint32_t word_count;
    bool is_nested; /* it passes through the shim, other than by a signal */
};

/** It starts zero-initialised, and is all private. For one thread at a time. */
struct walker {
    uint32_t last_count;
    uint32_t least_depth; /* if the last stack was cut short, how much of it is enough */
    uint64_t callers[WALKER_FRAMES];
    struct stack_word last[1 + WALKER_WORDS];     /* from 1 on, outermost first */
    struct stack_word fresh[WALKER_WORDS];        /* innermost first */
    uint64_t copy[WALKER_COPY_WORDS], copy_start; /* of memory beyond the bounds; 0 for none */
    uint16_t rule_count, rule_buckets[WALKER_RULE_BUCKETS];
    /* From 1 on, in the order of first use, which keeps those of one stack close together. */
    _Alignas(HEAP_LINE_BYTES) struct known_rule {
        uint64_t return_address;
        struct frame_rule rule;
        uint16_t next; /* in its bucket */
    } rules[WALKER_RULES];
};

/** The stack above `start`, from its return address outward. Valid until the next walk. */
struct walked_stack walker_walk(struct walker *walker, struct walk_start start,
                                struct stack_bounds bounds);
/** Drops all that it knows of code. */
void walker_forget(struct walker *walker);
