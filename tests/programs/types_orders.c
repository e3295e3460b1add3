/* Heap objects in C, read in ways that hide their type. argv[1] picks the case. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

enum {
    COUNT = 100000,
    PASSES = 150
};

struct order {
    long price;
    char note[184];
    long qty;
    char trader[56];
};

struct node {
    long key;
    struct node *next;
    long payload[6];
};

struct particle {
    double position[3];
    long charge;
};

struct account {
    long id, limit, opened, balance;
};

NOINLINE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return memset(block, 1, size);
}

NOINLINE struct order *book_new(size_t count)
{
    struct order *book = xmalloc(count * sizeof *book); /* site: orders */
    book[0].qty = 0;
    return book;
}

/* The loop's pointer is advanced, biased, and no variable. */
NOINLINE long orders(const struct order *book, size_t count)
{
    long total = 0;
    for (size_t i = 0; i < count; i++)
        total += book[i].qty;
    return total;
}

NOINLINE struct node *list_new(size_t count)
{
    struct node *head = NULL;
    for (size_t i = 0; i < count; i++) {
        struct node *node = malloc(sizeof *node); /* site: chase */
        node->next = head;
        head = node;
    }
    return head;
}

NOINLINE long chase(const struct node *node)
{
    while (node->next)
        node = node->next;
    return node->key;
}

/* Reads the last word of each 32 bytes, knowing nothing of them. */
NOINLINE long opaque(const void *block, size_t size)
{
    long total = 0;
    for (size_t at = 24; at < size; at += 32) {
        long word;
        memcpy(&word, (const char *)block + at, sizeof word);
        total += word;
    }
    return total;
}

static NOINLINE long reuse(size_t count, int passes)
{
    long total = 0;
    struct particle *particles = xmalloc(count * sizeof *particles); /* site: particles */
    for (int pass = 0; pass < passes; pass++) {
        particles[pass % count].charge = pass;
        total += opaque(particles, count * sizeof *particles);
    }
    printf("%p\n", (void *)particles);
    free(particles);
    struct account *accounts = xmalloc(count * sizeof *accounts); /* site: accounts */
    for (int pass = 0; pass < passes; pass++) {
        accounts[pass % count].balance = pass;
        total += opaque(accounts, count * sizeof *accounts);
    }
    printf("%p\n", (void *)accounts);
    free(accounts);
    return total;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "orders";
    volatile size_t count = COUNT;
    volatile unsigned long total = 0;
    if (strcmp(name, "orders") == 0) {
        struct order *volatile book = book_new(count);
        for (int pass = 0; pass < 2 * PASSES; pass++)
            total += orders(book, count);
    } else if (strcmp(name, "chase") == 0) {
        struct node *volatile list = list_new(count);
        for (int pass = 0; pass < 2 * PASSES; pass++)
            total += chase(list);
    } else {
        total += reuse(count / 40, 300 * PASSES);
    }
    return total == 1;
}
