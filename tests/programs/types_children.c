/* Picks a node's child by an index, as clang does in a search of a tree, while a variable points to
 * another member. It is never run. */
#include <stddef.h>

struct node {
    struct node *left, *right;
    long key;
};

static volatile long seen;

struct node *child_of(struct node *node, size_t side)
{
    const volatile long *key = &node->key;
    struct node *child = ((struct node *volatile *)node)[side];
    seen = *key;
    return child;
}
