/* The stacks of one row, merged by function into the tree that a flame graph draws. */
#pragma once

#include "analyze/row_stacks.h"

enum flame_root {
    FROM_OUTERMOST,
    FROM_INNERMOST,
};

struct flame_node {
    struct flame_key {
        const char *label, *object;
        uint64_t parent; /* its index plus one; 0 for a root */
    } key;
    uint64_t cost;
    size_t serial; /* private */
};

/** Costliest first, and each after its parent: however few are kept, they form a tree. */
struct flame {
    VEC(struct flame_node) nodes;
};

struct flame flame_make(struct row_stacks *stacks, uint32_t row, enum flame_root root);
void flame_clear(struct flame *flame);
