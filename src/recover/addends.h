/* An address as a sum of scaled addends. Where one of them is unknown, the others may still show
 * the array or the thread-local that was accessed. */
#pragma once

#include "process/address_space.h"
#include "recover/solve.h"

#define MAX_ADDENDS 16
/* Linux maps nothing below this. */
#define LOWEST_ADDRESS 0x10000

struct addend {
    uint8_t node;
    int64_t factor;
};

struct addends {
    const struct slice *slice;
    const struct solution *solution;
    struct addend items[MAX_ADDENDS];
    size_t count;
};

/** False if there are too many. Borrows the slice and the solution. */
bool addends_collect(struct addends *addends, const struct slice *slice,
                     const struct solution *solution);

/** Where only an index is lost: the object's address, and what is known of the rest. */
bool addends_find_base(const struct addends *addends, const struct arch *arch,
                       const struct address_space *space, struct indexed_place *place);
