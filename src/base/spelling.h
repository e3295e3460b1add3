/* Finds the name that a mistyped word was meant to be. */
#pragma once

#include "base/memory.h"

/** Start with `typed` set and the rest zero. */
struct spelling {
    const char *typed;
    char *nearest; /* NULL until a name comes close enough to be worth suggesting */
    size_t distance;
};

/** Letter case does not count, and of equally near names the first wins. */
void spelling_offer(struct spelling *spelling, const char *name);
void spelling_clear(struct spelling *spelling);
