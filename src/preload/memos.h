/* Recognises a stack that has been walked before, by comparing the words that the walk read. Each
 * memo stands for one of the ring's stack slots. */
#pragma once

#include "preload/walker.h"

#define MEMO_SETS 1024
#define MEMO_WAYS 4
#define MEMO_WORDS 32768

/** What the shim needs to know of a stack that the recorder has been told of. */
struct stack_label {
    uint16_t slot;
    bool is_nested; /* as in a walked_stack */
};

/** It starts zero-initialised, and is all private. For one thread at a time. */
struct memos {
    uint32_t count, word_count;
    struct memo_way {
        uint16_t key_bits, at; /* `at` is an index into `words`; 0 for none */
    } sets[MEMO_SETS][MEMO_WAYS];
    uint64_t words[MEMO_WORDS];
};

/** That of a remembered walk which a new one would repeat, or NULL. */
const struct stack_label *memos_recall(struct memos *memos, struct walk_start start,
                                       struct stack_bounds bounds);
/** Remembers a walk, if it can. No other memo has the label's slot, which the caller must define.
 */
struct stack_label memos_add(struct memos *memos, const struct walked_stack *stack,
                             struct walk_start start, struct stack_bounds bounds);
void memos_forget(struct memos *memos);
