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

/** Equal keys keep their order. */
void keyed_list_sort(struct keyed_list *list);
