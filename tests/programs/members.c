/* Makes one page fault on each of many members of globals, thread-locals and locals, and prints
 * the address, the declaring function and the path of each. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define PAGE 4096
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct point {
    int x, y;
};

typedef struct {
    char tag;
    struct point at;
    union {
        long whole;
        short half;
    } number;
    struct {
        float weight;
        const char *label;
    };
    struct {
        long bytes, packets;
    } w[3];
    unsigned char table[2][4];
} cell_t;

struct grid {
    long generation;
    cell_t cells[1000];
};

static struct grid world;
static cell_t rows[4][100];
static _Thread_local struct point trail[4000];
long totals[3000];

/* Gives the page back, so that the next touch faults. It must lie inside the variable. */
static NOINLINE void forget(void *address, const char *function, const char *path)
{
    printf("%p %s %s\n", address, function, path);
    madvise((char *)address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED);
}

#define TOUCH(function, place)                                                                     \
    do {                                                                                           \
        forget(&(place), function, #place);                                                        \
        *(volatile __typeof__(place) *)&(place) = 0;                                               \
    } while (0)

static NOINLINE void touch_globals(void)
{
    static struct point history[4000];
    TOUCH("-", world.cells[100].tag);
    TOUCH("-", world.cells[200].at.y);
    TOUCH("-", world.cells[300].number.whole);
    TOUCH("-", world.cells[400].label);
    TOUCH("-", world.cells[500].w[2].packets);
    TOUCH("-", world.cells[600].table[1][3]);
    TOUCH("-", rows[2][17].weight);
    TOUCH("-", trail[2000].x);
    TOUCH("-", totals[1500]);
    TOUCH("touch_globals", history[1234].y);
}

static NOINLINE void visit(struct grid *grid, int depth)
{
    if (depth)
        visit(grid, depth - 1);
    else
        *(volatile int *)&grid->cells[812].at.y = 1;
    __asm__ volatile("" ::: "memory"); /* no tail call */
}

/* Its frame is far larger than the stack dump. */
static NOINLINE void owner(void)
{
    struct grid grid;
    TOUCH("owner", grid.cells[70].w[1].bytes);
    forget(&grid.cells[812].at.y, "owner", "grid.cells[812].at.y");
    visit(&grid, 3);
}

ALWAYS_INLINE void inlined(void)
{
    struct point corners[4000];
    TOUCH("inlined", corners[1999].x);
}

/* Optimising compilers give these three the same place. */
static NOINLINE void scopes(void)
{
    {
        long first[4000];
        TOUCH("scopes", first[2000]);
    }
    {
        double second[4000];
        TOUCH("scopes", second[2001]);
    }
    inlined();
}

static NOINLINE void aligned(void)
{
    _Alignas(256) struct point points[4000];
    TOUCH("aligned", points[2500].y);
}

struct big {
    long values[3000];
};

struct big template;

NOINLINE void by_value(struct big argument)
{
    /* Never at the start of a page, where the copying of the argument faults. */
    TOUCH("by_value", argument.values[1401]);
}

int main(void)
{
    touch_globals();
    owner();
    scopes();
    aligned();
    by_value(template);
    return 0;
}
