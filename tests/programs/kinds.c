/* Spends a little time on each kind of data: a global, a thread-local, a caller's local and a heap
 * block. The recordings in tests/formats are of this program. */
#include <stdlib.h>

enum {
    COUNT = 1024,
    PASSES = 6000
};

struct entry {
    long key;
    volatile long hits;
};

static struct entry table[COUNT];
static _Thread_local struct entry cache[COUNT];

__attribute__((noinline)) static void count_hits(struct entry *entries)
{
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < COUNT; i++)
            entries[i * (pass | 1) % COUNT].hits++;
    }
}

int main(void)
{
    struct entry local[COUNT] = {0};
    struct entry *block = calloc(COUNT, sizeof *block);
    count_hits(table);
    count_hits(cache);
    count_hits(local);
    count_hits(block);
    free(block);
    return 0;
}
