/* Loops whose accesses are known, for checking what bursts measure.
 *
 *     latency_loops SECONDS LOOP:KILOBYTES...
 *
 * runs each for that long in turn, and prints how many elements its marked line accessed. A loop is
 * not told that number, so that it has only the counters that such code would have anyway. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) static
#define LINE_BYTES 64
#define BATCH 4000000L
#define LOOKUPS 200000L
#define ROW_WORDS 1000

struct node {
    struct node *next, *other;
    uint64_t key;
    char rest[LINE_BYTES - 3 * sizeof(uint64_t)];
};

struct data {
    size_t bytes, count;
    void *memory;
    struct node *first, **buckets;
    uint32_t *indexes;
    uint64_t random;
};

static volatile uint64_t sink;

#define NEXT_RANDOM(x) ((x) = (x)*6364136223846793005U + 1442695040888963407U)

static uint64_t draw(struct data *data, uint64_t below)
{
    return (NEXT_RANDOM(data->random) >> 33) % below;
}

static uint32_t *shuffled(struct data *data, size_t count)
{
    uint32_t *order = calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t j = draw(data, i + 1);
        order[i] = order[j];
        order[j] = (uint32_t)i;
    }
    return order;
}

static void make_words(struct data *data)
{
    uint64_t *words = data->memory;
    data->count = data->bytes / sizeof *words;
    for (size_t i = 0; i < data->count; i++)
        words[i] = i;
}

static void link_nodes(struct data *data, int is_ring)
{
    struct node *nodes = data->memory;
    data->count = data->bytes / sizeof *nodes;
    uint32_t *order = shuffled(data, data->count);
    data->first = &nodes[order[0]];
    for (size_t i = 0; i < data->count; i++) {
        struct node *end = is_ring ? data->first : NULL;
        nodes[order[i]].next = i + 1 < data->count ? &nodes[order[i + 1]] : end;
    }
    free(order);
}

static void make_ring(struct data *data)
{
    link_nodes(data, 1);
}

static void make_list(struct data *data)
{
    link_nodes(data, 0);
}

static void make_cycle(struct data *data)
{
    uint32_t *next = data->memory;
    const size_t spacing = LINE_BYTES / sizeof *next;
    data->count = data->bytes / LINE_BYTES;
    uint32_t *order = shuffled(data, data->count);
    for (size_t i = 0; i < data->count; i++)
        next[order[i] * spacing] = (uint32_t)(order[(i + 1) % data->count] * spacing);
    free(order);
}

static void make_indexes(struct data *data)
{
    make_words(data);
    data->indexes = calloc(data->count / 8 + 1, sizeof *data->indexes);
    for (size_t i = 0; i < data->count / 8; i++)
        data->indexes[i] = (uint32_t)draw(data, data->count);
}

#define HASH(key, count) (((key)*0x9e3779b97f4a7c15U >> 32) & ((count)-1))

/* A quarter as many buckets as nodes. */
static void make_table(struct data *data)
{
    struct node *nodes = data->memory;
    data->count = data->bytes / sizeof *nodes;
    data->buckets = calloc(data->count / 4, sizeof(struct node *));
    uint32_t *order = shuffled(data, data->count);
    for (size_t i = 0; i < data->count; i++) {
        struct node **bucket = &data->buckets[HASH(i, data->count / 4)];
        nodes[order[i]] = (struct node){.next = *bucket, .key = i};
        *bucket = &nodes[order[i]];
    }
    free(order);
}

static struct node *grow(struct node *nodes, const uint32_t *order, size_t low, size_t high)
{
    if (low >= high)
        return NULL;
    size_t middle = (low + high) / 2;
    struct node *node = &nodes[order[middle]];
    *node = (struct node){grow(nodes, order, low, middle), grow(nodes, order, middle + 1, high),
                          middle, ""};
    return node;
}

/* One node short of a power of two, so that every leaf is equally deep. */
static void make_tree(struct data *data)
{
    data->count = data->bytes / sizeof(struct node);
    uint32_t *order = shuffled(data, data->count);
    data->first = grow(data->memory, order, 0, data->count - 1);
    free(order);
}

KERNEL struct node *chase(struct node *node, long steps)
{
    for (long i = 0; i < steps; i++)
        node = node->next; /* chase */
    return node;
}

KERNEL struct node *fixed_chase(struct node *node)
{
    for (int i = 0; i < BATCH; i++)
        node = node->next; /* fixed_chase */
    return node;
}

KERNEL struct node *list(struct node *node)
{
    struct node *last = node;
    while (node) {
        last = node;
        node = node->next; /* list */
    }
    return last;
}

KERNEL uint32_t cycle(const uint32_t *next, long laps)
{
    uint32_t at = 0, mixed = 0;
    for (long lap = 0; lap < laps; lap++) {
        do {
            at = next[at]; /* cycle */
            mixed ^= at;
        } while (at);
    }
    return mixed;
}

KERNEL uint64_t gather(const uint64_t *words, uint64_t mask, uint64_t x)
{
    uint64_t sum = 0;
    for (long i = 0; i < BATCH; i++) {
        NEXT_RANDOM(x);
        sum += words[x >> 33 & mask]; /* gather */
    }
    return sum;
}

KERNEL uint64_t indirect(const uint64_t *words, const uint32_t *indexes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = indexes[i];
        sum += words[index]; /* indirect */
    }
    return sum;
}

KERNEL uint64_t stride(const uint64_t *words, size_t count, size_t step)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i += step)
        sum += words[i]; /* stride */
    return sum;
}

KERNEL uint64_t columns(const uint64_t *words, size_t rows, size_t width)
{
    uint64_t sum = 0;
    for (size_t column = 0; column < width; column++) {
        for (size_t row = 0; row < rows; row++)
            sum += words[row * width + column]; /* columns */
    }
    return sum;
}

KERNEL uint64_t stream(const uint64_t *words, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += words[i]; /* stream */
    return sum;
}

KERNEL void fill(uint64_t *words, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        words[i] = value + i; /* fill */
}

/* The outer loop is in the same function, and at -O2 in the same cache line. */
KERNEL void update(uint64_t *words, size_t count, long laps)
{
    for (long lap = 0; lap < laps; lap++) {
        for (size_t i = 0; i < count; i++)
            words[i] += (uint64_t)lap; /* update */
    }
}

KERNEL uint64_t backward(const uint64_t *first, const uint64_t *at)
{
    uint64_t mixed = 0;
    for (; at > first; at -= 4)
        mixed ^= at[-1]; /* backward */
    return mixed;
}

KERNEL void scatter(uint64_t *words, uint64_t mask, uint64_t x, long count)
{
    while (count--) {
        NEXT_RANDOM(x);
        words[x >> 33 & mask] = x; /* scatter */
    }
}

KERNEL size_t search(const uint64_t *words, size_t count, uint64_t key)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (words[middle] <= key) /* search */
            low = middle;
        else
            high = middle;
    }
    return low;
}

KERNEL struct node *hash(struct node *const *buckets, size_t count, uint64_t key)
{
    struct node *node = buckets[HASH(key, count)];
    while (node->key != key) /* hash */
        node = node->next;
    return node;
}

KERNEL uint64_t tree(const struct node *node, uint64_t key)
{
    uint64_t found = 0;
    while (node) {
        found = node->key; /* tree */
        node = key < found ? node->next : node->other;
    }
    return found;
}

/* Each of these runs its loop for some milliseconds, and returns the accesses that it made. */

static long laps_for(size_t accesses)
{
    return BATCH / (long)accesses + 1;
}

static double run_chase(struct data *data)
{
    long steps = BATCH / 4 + (long)draw(data, 8);
    data->first = chase(data->first, steps);
    return (double)steps;
}

static double run_fixed_chase(struct data *data)
{
    data->first = fixed_chase(data->first);
    return BATCH;
}

static double run_list(struct data *data)
{
    long laps = laps_for(data->count);
    for (long lap = 0; lap < laps; lap++)
        sink = list(data->first)->key;
    return (double)laps * (double)data->count;
}

static double run_cycle(struct data *data)
{
    long laps = laps_for(data->count);
    sink = cycle(data->memory, laps);
    return (double)laps * (double)data->count;
}

static double run_gather(struct data *data)
{
    sink = gather(data->memory, data->count - 1, NEXT_RANDOM(data->random) >> 7);
    return BATCH;
}

static double run_indirect(struct data *data)
{
    long laps = laps_for(data->count / 8);
    for (long lap = 0; lap < laps; lap++)
        sink = indirect(data->memory, data->indexes, data->count / 8);
    return (double)laps * (double)data->count / 8;
}

static double run_stride(struct data *data)
{
    static volatile size_t step = 32;
    long laps = laps_for(data->count / step);
    for (long lap = 0; lap < laps; lap++)
        sink = stride(data->memory, data->count, step);
    return (double)laps * (double)data->count / (double)step;
}

static double run_columns(struct data *data)
{
    size_t width = data->count < 64L * ROW_WORDS ? 32 : ROW_WORDS, rows = data->count / width;
    long laps = laps_for(rows * width);
    for (long lap = 0; lap < laps; lap++)
        sink = columns(data->memory, rows, width);
    return (double)laps * (double)(rows * width);
}

static double run_stream(struct data *data)
{
    long laps = laps_for(data->count);
    for (long lap = 0; lap < laps; lap++)
        sink = stream(data->memory, data->count);
    return (double)laps * (double)data->count;
}

static double run_fill(struct data *data)
{
    long laps = laps_for(data->count);
    for (long lap = 0; lap < laps; lap++)
        fill(data->memory, data->count, (uint64_t)lap);
    return (double)laps * (double)data->count;
}

static double run_update(struct data *data)
{
    long laps = laps_for(data->count / 16);
    update(data->memory, data->count, laps);
    return (double)laps * (double)data->count;
}

static double run_backward(struct data *data)
{
    const uint64_t *words = data->memory;
    long laps = laps_for(data->count / 4);
    for (long lap = 0; lap < laps; lap++)
        sink = backward(words, words + data->count);
    return (double)laps * (double)data->count / 4;
}

static double run_scatter(struct data *data)
{
    long count = BATCH + (long)draw(data, 8);
    scatter(data->memory, data->count - 1, NEXT_RANDOM(data->random) >> 7, count);
    return (double)count;
}

static double run_search(struct data *data)
{
    for (long i = 0; i < LOOKUPS; i++)
        sink = search(data->memory, data->count, draw(data, data->count));
    return (double)LOOKUPS * __builtin_ctzll(data->count);
}

/* Keys were put at the heads of their chains in order, so a key's place is found afterwards. */
static double mean_chain_position(const struct data *data)
{
    double sum = 0;
    size_t buckets = data->count / 4 < 4096 ? data->count / 4 : 4096, nodes = 0;
    for (size_t i = 0; i < buckets; i++) {
        size_t position = 0;
        for (const struct node *node = data->buckets[i]; node; node = node->next, nodes++)
            sum += (double)++position;
    }
    return sum / (double)nodes;
}

static double run_hash(struct data *data)
{
    for (long i = 0; i < 4 * LOOKUPS; i++)
        sink = (uintptr_t)hash(data->buckets, data->count / 4, draw(data, data->count));
    return 4.0 * LOOKUPS * mean_chain_position(data);
}

static double run_tree(struct data *data)
{
    for (long i = 0; i < LOOKUPS; i++)
        sink = tree(data->first, draw(data, data->count));
    return (double)LOOKUPS * __builtin_ctzll(data->count);
}

static const struct loop {
    const char *name;
    void (*make)(struct data *data);
    double (*run)(struct data *data);
} loops[] = {
    {"chase", make_ring, run_chase},      {"fixed_chase", make_ring, run_fixed_chase},
    {"list", make_list, run_list},        {"cycle", make_cycle, run_cycle},
    {"gather", make_words, run_gather},   {"indirect", make_indexes, run_indirect},
    {"stride", make_words, run_stride},   {"columns", make_words, run_columns},
    {"stream", make_words, run_stream},   {"fill", make_words, run_fill},
    {"scatter", make_words, run_scatter}, {"search", make_words, run_search},
    {"hash", make_table, run_hash},       {"tree", make_tree, run_tree},
    {"update", make_words, run_update},   {"backward", make_words, run_backward},
};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void run_loop(const struct loop *loop, size_t kilobytes, double seconds)
{
    struct data data = {.bytes = kilobytes << 10, .random = 1};
    data.memory = aligned_alloc(LINE_BYTES, data.bytes);
    memset(data.memory, 0, data.bytes);
    loop->make(&data);
    double accesses = 0, end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        accesses += loop->run(&data);
    printf("%s %zu %.0f\n", loop->name, kilobytes, accesses);
    free(data.memory);
    free(data.buckets);
    free(data.indexes);
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        const char *colon = strchr(argv[i], ':');
        const struct loop *loop = loops, *end = loops + sizeof loops / sizeof loops[0];
        while (colon && loop < end &&
               (strncmp(loop->name, argv[i], (size_t)(colon - argv[i])) != 0 ||
                loop->name[colon - argv[i]]))
            loop++;
        if (!colon || loop == end)
            return EXIT_FAILURE;
        run_loop(loop, strtoul(colon + 1, NULL, 10), strtod(argv[1], NULL));
    }
    return EXIT_SUCCESS;
}
