/* Where a function holds whole words at each instruction. Only those can be pointers. Any other
 * place may have a narrower value, or a few bytes of one written over an old pointer. */
#pragma once

#include "flow/dataflow.h"

/** A word of the frame, from one instruction up to another. */
struct word_slot {
    int32_t offset; /* as in the frame layout */
    uint32_t first, end;
};

struct whole_words {
    uint64_t *registers; /* by instruction: the set just before it */
    VEC(struct word_slot) slots;
};

/** A register counts if the function computes, loads or uses its value as a word. A slot counts if
 *  the last access to it, in the order of the code, was to that word alone. Neither does if it only
 *  preserves a register of the caller's. */
struct whole_words whole_words_find(const struct dataflow *flow);
void whole_words_clear(struct whole_words *words);
