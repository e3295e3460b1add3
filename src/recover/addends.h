/* A solved or partly solved address, taken apart into the terms that it is the sum of. */
#pragma once

#include "process/address_space.h"
#include "recover/solve.h"

#define MAX_TERMS 16
/* Linux maps nothing below this. */
#define LOWEST_ADDRESS 0x10000

struct term {
    uint8_t node;
    int64_t factor;
};

struct terms {
    const struct slice *slice;
    const struct solution *solution;
    struct term items[MAX_TERMS];
    size_t count;
};

/** False if there are too many. Borrows the slice and the solution. */
bool terms_collect(struct terms *terms, const struct slice *slice, const struct solution *solution);

/** Where only an index is lost: the object's address, and what is known of the rest. */
bool terms_find_base(const struct terms *terms, const struct address_space *space,
                     struct indexed_place *place);
