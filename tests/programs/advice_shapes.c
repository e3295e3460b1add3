/* Loops of many shapes, for the rules of the report's advice. It is never run: the tests make up
 * misses for each function's marked line. */
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define NOINLINE __attribute__((noinline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum {
    SIDE = 6000,
    TILE = 32
};

struct node {
    struct node *next, *other;
    long key;
};

struct body {
    long mass, parts[4];
    char name[152];
    long total;
    char notes[56];
};

double grid[SIDE][SIDE], copy[SIDE][SIDE], cube[300][300][300], sum;

NOINLINE void fixed_columns(void)
{
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++)
            sum += grid[row][column]; /* misses */
    }
}

NOINLINE void columns(double *cells, int side)
{
    for (int column = 0; column < side; column++) {
        for (int row = 0; row < side; row++)
            cells[row * side + column] = row; /* misses */
    }
}

NOINLINE double columns_by_pointers(double **rows, size_t side)
{
    double total = 0;
    for (size_t column = 0; column < side; column++) {
        for (size_t row = 0; row < side; row++) {
            const double *cells = rows[row];
            total += cells[column]; /* misses */
        }
    }
    return total;
}

NOINLINE void planes(void)
{
    for (int z = 0; z < 300; z++) {
        for (int y = 0; y < 300; y++) {
            for (int x = 0; x < 300; x++)
                sum += cube[x][y][z]; /* misses */
        }
    }
}

NOINLINE void product(double *c, const double *a, const volatile double *b, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            for (size_t k = 0; k < n; k++) {
                double factor = b[k * n + j]; /* misses */
                c[i * n + j] += a[i * n + k] * factor;
            }
        }
    }
}

NOINLINE void transpose(double *to, const double *from, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double cell = from[j * n + i]; /* misses */
            to[i * n + j] = cell;
        }
    }
}

NOINLINE void fixed_transpose(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            double cell = grid[i][j];
            copy[j][i] = cell; /* misses */
        }
    }
}

NOINLINE void tiles(double *to, const double *from, size_t n)
{
    for (size_t top = 0; top < n; top += TILE) {
        for (size_t left = 0; left < n; left += TILE) {
            for (size_t i = top; i < MIN(top + TILE, n); i++) {
                for (size_t j = left; j < MIN(left + TILE, n); j++) {
                    double cell = from[j * n + i]; /* misses */
                    to[i * n + j] = cell;
                }
            }
        }
    }
}

NOINLINE void one_tile(size_t top, size_t left)
{
    for (size_t i = top; i < top + TILE; i++) {
        for (size_t j = 0; j < 4 * (size_t)TILE; j++)
            sum += grid[left + j][i]; /* misses */
    }
}

NOINLINE void window(const double *cells, size_t n, size_t height)
{
    for (size_t y = 0; y < n; y++) {
        for (size_t x = 0; x < n; x++) {
            for (size_t down = 0; down < height; down++)
                sum += cells[(y + down) * n + x]; /* misses */
        }
    }
}

NOINLINE void strides(const double *cells, size_t count, size_t passes)
{
    for (size_t pass = 0; pass < passes; pass++) {
        for (size_t i = 0; i < count; i += SIDE)
            sum += cells[i]; /* misses */
    }
}

NOINLINE void sieve(char *marks, size_t count)
{
    for (size_t prime = 2; prime < count; prime++) {
        for (size_t i = prime; i < count; i += prime)
            marks[i] = 1; /* misses */
    }
}

NOINLINE void unrolled_rows(const double *cells, size_t count)
{
    for (size_t shift = 0; shift < count; shift++) {
        for (const double *at = cells + shift; at < cells + count; at += 8)
            sum += at[0] * at[1] * at[2] * at[3] * at[4] * at[5] * at[6] * at[7]; /* misses */
    }
}

NOINLINE long masses(const struct body *bodies, size_t count)
{
    long total = 0;
    for (size_t i = 0; i < count; i++)
        total += bodies[i].mass; /* misses */
    return total;
}

NOINLINE void fill(struct body *bodies, size_t count, const volatile struct body *pattern)
{
    for (size_t i = 0; i < count; i++) {
        long total = pattern->total; /* misses */
        bodies[i].total = total;
    }
}

NOINLINE void parts_then_total(struct body *bodies, size_t count, size_t parts)
{
    for (size_t i = 0; i < count; i++) {
        long total = 0;
        for (size_t part = 0; part < parts; part++)
            total = total * 3 + bodies[i].parts[part]; /* misses */
        bodies[i].total = total;
    }
}

NOINLINE long probe_then_total(const struct body *bodies, size_t mask, long mass)
{
    size_t slot = (size_t)mass & mask;
    for (;; slot = (slot + 1) & mask) {
        if (bodies[slot].mass == mass) /* misses */
            break;
    }
    return bodies[slot].total;
}

NOINLINE long system_structs(const struct stat *files, size_t count)
{
    long total = 0;
    for (size_t i = 0; i < count; i++)
        total += files[i].st_size; /* misses */
    return total;
}

NOINLINE long list(const struct node *node)
{
    long total = 0;
    for (; node; node = node->next)
        total += node->key; /* misses */
    return total;
}

NOINLINE const struct node *tree(const struct node *node, long key)
{
    while (node) {
        long own = *(const volatile long *)&node->key; /* misses */
        if (own == key)
            break;
        node = key < own ? node->next : node->other;
    }
    return node;
}

NOINLINE long chain(struct node *const *buckets, size_t hash)
{
    long total = 0;
    for (const struct node *node = buckets[hash]; node; node = node->next)
        total += node->key; /* misses */
    return total;
}

NOINLINE long gather(const long *table, const uint32_t *keys, size_t count, uint32_t size)
{
    long total = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = keys[i] * 40503 % size;
        total += table[slot]; /* misses */
    }
    return total;
}

NOINLINE long prefetched(const long *table, const uint32_t *keys, size_t count)
{
    long total = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&table[keys[i + 8]]);
        uint32_t slot = keys[i];
        total += table[slot]; /* misses */
    }
    return total;
}

NOINLINE size_t hops(const size_t *table, size_t count)
{
    size_t place = 0;
    for (size_t i = 0; i < count; i++)
        place = table[place + i]; /* misses */
    return place;
}

NOINLINE size_t bisect(const volatile long *sorted, size_t high, long key)
{
    size_t low = 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        long found = sorted[middle]; /* misses */
        if (found < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int main(void)
{
    return 0;
}
