/* A loop for each kind of the report's advice.
 *
 * Usage: advice_kinds KIND KILOBYTES [PERCENT]. The work does not depend on the size of the data,
 * and PERCENT scales it. -DMENDED follows the advice. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define NOINLINE __attribute__((noinline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum {
    MILLION = 1000000,
    TILE = 16,
    AHEAD = 8,
    KEYS = 1 << 19,
    HUGE_PAGE = 2 << 20
};

static size_t bytes, percent = 100;
static volatile uint64_t sink;

static size_t passes(size_t millions, size_t in_each)
{
    return in_each ? (millions * MILLION / 100 * percent + in_each - 1) / in_each : 0;
}

static uint64_t scrambled(uint64_t number)
{
    number *= 0x9e3779b97f4a7c15;
    return (number ^ number >> 32) * 0xd6e8feb86659fd93 >> 32;
}

static void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

static size_t side_of_square(size_t elements)
{
    size_t side = 1;
    while ((side + 1) * (side + 1) <= elements)
        side++;
    return side;
}

NOINLINE uint64_t sum_grid(const uint64_t *grid, size_t side)
{
    uint64_t sum = 0;
#ifdef MENDED
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++)
            sum += grid[row * side + column];
    }
#else
    for (size_t column = 0; column < side; column++) {
        for (size_t row = 0; row < side; row++)
            sum += grid[row * side + column];
    }
#endif
    return sum;
}

static void loop_order(void)
{
    size_t side = side_of_square(bytes / sizeof(uint64_t));
    uint64_t *grid = filled(bytes);
    for (size_t pass = passes(100, side * side); pass--; grid[0]++)
        sink = sum_grid(grid, side);
    free(grid);
}

NOINLINE void transpose(uint64_t *to, const uint64_t *from, size_t side)
{
#ifdef MENDED
    for (size_t top = 0; top < side; top += TILE) {
        for (size_t left = 0; left < side; left += TILE) {
            for (size_t row = top; row < MIN(top + TILE, side); row++) {
                for (size_t column = left; column < MIN(left + TILE, side); column++)
                    to[row * side + column] = from[column * side + row];
            }
        }
    }
#else
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++)
            to[row * side + column] = from[column * side + row];
    }
#endif
}

static void blocking(void)
{
    size_t side = side_of_square(bytes / 2 / sizeof(uint64_t));
    uint64_t *from = filled(bytes / 2), *to = filled(bytes / 2);
    for (size_t pass = passes(100, side * side); pass--; from[0]++)
        transpose(to, from, side);
    sink = to[1];
    free(from);
    free(to);
}

struct account {
    uint64_t balance;
#ifndef MENDED
    char owner[120];
#endif
};

NOINLINE uint64_t sum_balances(const struct account *accounts, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += accounts[i].balance;
    return sum;
}

static void split_struct(void)
{
    size_t count = bytes / 128;
    struct account *accounts = filled(bytes);
    for (size_t pass = passes(100, count); pass--; accounts->balance++)
        sink = sum_balances(accounts, count);
    free(accounts);
}

struct node {
    struct node *next;
    uint64_t values[5];
};

NOINLINE uint64_t sum_list(const struct node *node)
{
    uint64_t sum = 0;
    for (; node; node = node->next)
        sum += node->values[0];
    return sum;
}

static void contiguous_nodes(void)
{
    size_t count = bytes / 64;
    struct node **nodes = calloc(count + 1, sizeof(struct node *));
#ifdef MENDED
    struct node *all = filled(count * sizeof *all);
    for (size_t i = 0; i < count; i++)
        nodes[i] = &all[i];
#else
    for (size_t i = 0; i < count; i++) {
        size_t other = scrambled(i) % (i + 1);
        nodes[i] = nodes[other];
        nodes[other] = filled(sizeof(struct node));
    }
#endif
    for (size_t i = 0; i < count; i++)
        nodes[i]->next = nodes[i + 1];
    for (size_t pass = passes(6, count); pass--; nodes[0]->values[0]++)
        sink = sum_list(nodes[0]);
    exit(0);
}

/* Each entry takes so many instructions that the core cannot look ahead to the next. */
NOINLINE uint64_t digest_entries(const uint64_t *table, const uint32_t *keys, size_t count)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++) {
#ifdef MENDED
        __builtin_prefetch(&table[keys[i + AHEAD]]);
#endif
        uint64_t entry = table[keys[i]];
        for (uint64_t round = 0; round < 128; round++)
            digest += entry ^ (digest & round);
    }
    return digest;
}

static void prefetch(void)
{
    uint64_t *table = filled(bytes);
    uint32_t *keys = calloc(KEYS + AHEAD, sizeof *keys);
    size_t count = MIN(KEYS, bytes / 64);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)(scrambled(i) % (bytes / sizeof *table));
    for (size_t pass = passes(3, count); pass--; table[0]++)
        sink = digest_entries(table, keys, count);
    free(table);
    free(keys);
}

NOINLINE uint64_t hop(const uint64_t *table, uint64_t count, uint64_t hops)
{
    uint64_t place = 0;
    for (uint64_t i = 0; i < hops; i++)
        place = ((table[place] + place + i) * 0x9e3779b97f4a7c15 >> 32) * count >> 32;
    return place;
}

static void huge_pages(void)
{
    size_t size = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    uint64_t *table = aligned_alloc(HUGE_PAGE, size);
#ifdef MENDED
    madvise(table, size, MADV_HUGEPAGE);
#else
    madvise(table, size, MADV_NOHUGEPAGE); /* some systems would give them unasked */
#endif
    memset(table, 1, bytes);
    sink = hop(table, bytes / sizeof *table, passes(4, 1));
    free(table);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"loop_order", loop_order},     {"blocking", blocking},
                 {"split_struct", split_struct}, {"contiguous_nodes", contiguous_nodes},
                 {"prefetch", prefetch},         {"huge_pages", huge_pages}};
    for (size_t i = 0; argc > 2 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        bytes = strtoul(argv[2], NULL, 10) << 10;
        percent = argc > 3 ? strtoul(argv[3], NULL, 10) : percent;
        kinds[i].run();
        return 0;
    }
    fputs("usage: advice_kinds KIND KILOBYTES [PERCENT]\n", stderr);
    return 2;
}
