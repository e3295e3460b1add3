/* Pairs of words, sorted by the first. */
#pragma once

#include "base/vec.h"

struct keyed {
    uint64_t key, value;
};

/** Zero is an empty list. */
struct keyed_list {
    VEC(struct keyed) all;
};

/** Equal keys keep their order. Items at the start that are in their places cost little. The list
 *  must have fewer than 2^32. */
void keyed_list_sort(struct keyed_list *list);
