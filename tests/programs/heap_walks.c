/* Loops over the heap for the timer to sample: an array from a wrapper, and a list. */
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))
#define COUNT (1 << 17)
#define ROUNDS 60

struct record {
    long key, unused[23], value, more[7];
};

struct node {
    struct node *next;
    long unused[15];
};

static KEPT void *xmalloc(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

KEPT long sum_array(const struct record *records)
{
    long sum = 0;
    for (long i = 0; i < COUNT; i++)
        sum += records[i].value;
    return sum;
}

KEPT long chase_list(const struct node *node)
{
    long length = 0;
    for (; node; node = node->next)
        length++;
    return length;
}

int main(void)
{
    struct record *records = xmalloc(COUNT * sizeof *records); /* site: sum_array */
    static struct node *nodes[COUNT];
    for (long i = 0; i < COUNT; i++) {
        nodes[i] = xmalloc(sizeof(struct node)); /* site: chase_list */
        records[i].value = i;
    }
    for (long i = 0; i + 1 < COUNT; i++)
        nodes[i * 7919 % COUNT]->next = nodes[(i + 1) * 7919 % COUNT];
    long total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int again = 0; again < 4; again++)
            total += sum_array(records) + records[again].value++;
        total += chase_list(nodes[round]);
    }
    printf("%ld\n", total);
    return 0;
}
