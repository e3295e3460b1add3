// Makes one page fault in each of several blocks, and prints the address and what is there.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <sys/mman.h>

#define NOINLINE __attribute__((noinline))
constexpr size_t page = 4096;

struct Cell {
    long key, value;
};

struct Shared {
    long counts[3 * page / 8];
};

struct Left : virtual Shared {
    long own = 1;
};

static NOINLINE void forget(void *address, const char *type, const char *member)
{
    std::printf("%p\t%s\t%s\n", address, type, member);
    madvise(static_cast<char *>(address) - uintptr_t(address) % page, page, MADV_DONTNEED);
}

NOINLINE void touch_untyped(void *address)
{
    *static_cast<volatile int *>(address) = 0;
}

NOINLINE void touch_ints(volatile int *values, size_t index)
{
    values[index] = 0;
}

volatile size_t middle = 2000;

static NOINLINE void virtual_base()
{
    Left *left = new Left;
    void *count = &left->counts[page / 4 - 200];
    forget(count, "Left", "(virtual base)");
    touch_untyped(count);
}

static NOINLINE void two_arrays()
{
    constexpr size_t count = 4000;
    Cell *cells = static_cast<Cell *>(std::malloc(count * (sizeof(Cell) + sizeof(int))));
    int *order = reinterpret_cast<int *>(cells + count);
    forget(order + middle, "int", "-");
    touch_ints(order, middle);
}

// Its nodes are smaller than a page, so this wipes out their neighbours and must come last.
static NOINLINE void deque_node()
{
    std::deque<Cell> cells(4000);
    void *value = &cells[middle + 5].value;
    forget(value, "Cell", "value");
    touch_untyped(value);
    std::fflush(stdout);
    std::_Exit(0);
}

int main()
{
    virtual_base();
    two_arrays();
    deque_node();
}
