/* What a store puts in a word of memory. Compilers gather neighbouring pointers in a vector
 * register, which the dataflow does not follow. */
#pragma once

#include "flow/dataflow.h"

struct stored_word {
    enum {
        WORD_UNKNOWN,
        WORD_ZERO,
        WORD_VALUE,
        WORD_LOADED, /* from `offset` bytes beyond the value, and perhaps added to since */
    } kind;
    uint32_t value;
    uint32_t instruction; /* that reads the value */
    unsigned offset;
};

/** For the word that is `offset` bytes into the instruction's access number `access`. */
struct stored_word stored_word_find(const struct dataflow *flow, uint32_t instruction,
                                    unsigned access, unsigned offset);
