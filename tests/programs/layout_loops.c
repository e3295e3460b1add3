/* Loops over structs, some of which a better layout would help. Each runs for a fixed time. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

enum {
    BYTES = 16 << 20,
    FEW = 16,
    LIST_FACTOR = 4,
    MILLISECONDS = 100
};

/* `side` is cheap, as `price` has fetched its line. `errors` is on a path that never runs. */
struct fat {
    long price, side;
    char note[176];
    long qty, errors;
    char trader[48];
};

struct front {
    long key, value;
    char rest[240];
};

struct whole {
    long part[4], a, b, c, d;
};

struct gappy {
    char a;
    long b;
    char c;
    long d;
    char e;
};

struct cached {
    long first;
    char between[200];
    long last;
};

struct straddler {
    long a, b, c, d, e, f, g, h;
    char rest[64];
};

struct link {
    struct link *next;
    char between[240];
    long weight;
    char name[];
};

struct helped {
    long key, extra;
    char rest[112];
};

/* In a scan, `last` shares a line with the next element's `first`. */
struct scanned {
    long first;
    char between[240];
    long last;
};

struct picked {
    long first;
    char between[240];
    long last;
};

NOINLINE long scanned(void *array, size_t count)
{
    long sum = 0;
    for (const struct scanned *one = array, *end = one + count; one < end; one++)
        sum += one->first * one->last;
    return sum;
}

NOINLINE long picked(void *array, size_t count)
{
    const struct picked *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++) {
        const struct picked *one = &all[i * 40503 % count];
        sum += one->first * one->last;
    }
    return sum;
}

NOINLINE long fat(void *array, size_t count)
{
    struct fat *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += all[i].price * all[i].qty + all[i].side;
        if (sum < 0)
            all[i].errors++;
    }
    return sum;
}

NOINLINE long front(void *array, size_t count)
{
    const struct front *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += all[i].key * all[i].value;
    return sum;
}

NOINLINE long whole(void *array, size_t count)
{
    const struct whole *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += all[i].part[i % 4] * all[i].a + all[i].b * all[i].c + all[i].d;
    return sum;
}

NOINLINE long gappy(void *array, size_t count)
{
    const struct gappy *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += all[i].a * all[i].b + all[i].c * all[i].d + all[i].e;
    return sum;
}

NOINLINE long cached(void *array, size_t count)
{
    volatile struct cached *all = array;
    for (size_t i = 0; i < count; i++)
        all[i % FEW].first += all[i % FEW].last;
    return 0;
}

NOINLINE long straddler(void *array, size_t count)
{
    const struct straddler *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum +=
            all[i].a * all[i].b + all[i].c * all[i].d + all[i].e * all[i].f + all[i].g * all[i].h;
    return sum;
}

NOINLINE long chain(void *head, size_t count)
{
    long sum = (long)count;
    for (const struct link *link = head; link; link = link->next)
        sum += link->weight;
    return sum;
}

/* Weak, so that its caller assumes nothing about it. */
__attribute__((weak, noinline)) long helper(const struct helped *one)
{
    return one->extra;
}

NOINLINE long helped(void *array, size_t count)
{
    const struct helped *all = array;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += all[i].key * helper(&all[i]);
    return sum;
}

static void repeat(long (*loop)(void *, size_t), void *data, size_t size)
{
    long (*volatile opaque)(void *, size_t) = loop;
    clock_t end = clock() + MILLISECONDS * CLOCKS_PER_SEC / 1000;
    while (clock() < end)
        opaque(data, BYTES / size);
}

int main(void)
{
    static struct link *head;
    char *block = aligned_alloc(64, BYTES + 64);
    memset(block, 0, BYTES + 64);
    repeat(fat, block, sizeof(struct fat));
    repeat(front, block, sizeof(struct front));
    repeat(whole, block, sizeof(struct whole));
    repeat(gappy, block, sizeof(struct gappy));
    repeat(cached, block, sizeof(struct cached));
    repeat(straddler, block + 32, sizeof(struct straddler));
    repeat(helped, block, sizeof(struct helped));
    repeat(scanned, block + 16, sizeof(struct scanned));
    repeat(picked, block + 16, sizeof(struct picked));
    free(block);
    /* Samples gather on the nodes at which the walk enters a page. So it takes more nodes and
     * more samples to show that the list outgrows a cache. */
    for (size_t i = 0; i < LIST_FACTOR * (BYTES / sizeof *head); i++) {
        struct link *link = calloc(1, sizeof *link + 8);
        link->next = head;
        head = link;
    }
    for (int i = 0; i < LIST_FACTOR; i++)
        repeat(chain, head, 1);
    return 0;
}
