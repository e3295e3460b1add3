/* Allocates blocks in many ways, and has code that knows no types make one page fault in each.
 * Prints each address with the path of what is there, or - where none can be known. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define NOINLINE __attribute__((noinline))

struct pair {
    long left, right;
};

struct series {
    long count, total;
    struct {
        int low, high;
    } items[];
};

struct header {
    long size, flags;
};

struct base {
    long kind;
    char name[3 * PAGE];
};

struct derived {
    struct base base;
    long values[3 * PAGE / 8 + 1];
};

struct tagged {
    long values[2 * PAGE / 8];
    char tag;
};

struct owner {
    struct pair *pairs;
};

volatile size_t count = 4000;
struct owner owner;
void *volatile kept;

static NOINLINE void touch(void *block, size_t offset, const char *expected)
{
    char *address = (char *)block + offset;
    printf("%p %s\n", (void *)address, expected);
    madvise(address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED);
    *(volatile int *)address = 0;
}

NOINLINE void *zeroed(size_t size)
{
    void *block = malloc(size);
    return block ? memset(block, 1, size) : NULL;
}

NOINLINE void *with_header(size_t size)
{
    size_t *block = malloc(size + 16);
    block[0] = size;
    return block + 2;
}

NOINLINE void *from_pool(size_t size)
{
    static char *next;
    if (!next)
        kept = next = malloc(1 << 20);
    next += size;
    return next - size;
}

NOINLINE struct base *base_new(size_t size)
{
    struct base *base = malloc(size);
    base->kind = 1;
    return base;
}

static NOINLINE void arrays(void)
{
    struct pair *cleared = calloc(count, sizeof *cleared);
    touch(cleared, 32008, "struct pair[2000].right");
    struct pair *grown = realloc(cleared, 2 * count * sizeof *grown);
    touch(grown, 96000, "struct pair[6000].left");
    struct pair *wrapped = zeroed(count * sizeof *wrapped);
    touch(wrapped, 32008, "struct pair[2000].right");
    struct pair *offset = with_header(count * sizeof *offset);
    touch(offset, 32008, "struct pair[2000].right");
    struct pair *aligned = NULL;
    if (posix_memalign((void **)&aligned, 64, count * sizeof *aligned) == 0)
        touch(aligned, 32008, "struct pair[2000].right");
    owner.pairs = malloc(count * sizeof(struct pair));
    touch(owner.pairs, 32000, "struct pair[2000].left");
}

NOINLINE void clear_first(char *bytes)
{
    struct pair *first = (struct pair *)bytes;
    first->left = 0;
}

static NOINLINE void not_arrays(void)
{
    char *bytes = malloc(64000);
    clear_first(bytes);
    touch(bytes, 32000, "-");
    struct series *series = malloc(sizeof *series + 16 * count);
    touch(series, 32004, "struct series.items[3998].high");
    struct header *header = malloc(sizeof *header + 32 * count);
    touch(header, 32000, "-");
    struct tagged *tagged = malloc(2 * sizeof *tagged);
    touch(tagged, sizeof tagged->values + 4, "-");
    struct pair *pooled = from_pool(sizeof *pooled);
    touch(pooled, 32000, "-");
    struct derived *derived = (struct derived *)base_new(sizeof *derived);
    touch(derived, sizeof derived->base + PAGE + 8, "struct derived.values[513]");
    touch(base_new(sizeof *derived), sizeof derived->base + PAGE + 8, "-");
}

/* The blocks' sizes are multiples of the first array's element too. */
static NOINLINE void two_arrays(void)
{
    size_t n = count;
    struct pair *pairs = malloc(n * (sizeof *pairs + sizeof(int)));
    touch(pairs, n * sizeof *pairs + 8000, "-");
    struct pair *more = malloc(n * sizeof *more + count * sizeof(long));
    touch(more, n * sizeof *more + 8000, "-");
}

int main(void)
{
    arrays();
    not_arrays();
    two_arrays();
    return 0;
}
