/* Stores to one variable and loads from it a known number of times, then moves the break. */
#include <unistd.h>

enum {
    STORES = 30,
    LOADS = 12,
    MOVES = 5
};

volatile long watched, neighbour;

__attribute__((noinline)) static void store(long value)
{
    watched = value;
    neighbour = value;
}

__attribute__((noinline)) static long load(void)
{
    return watched;
}

int main(void)
{
    long sum = 0;
    for (int i = 0; i < STORES; i++)
        store(i);
    for (int i = 0; i < LOADS; i++)
        sum += load();
    for (int i = 0; i < MOVES; i++)
        sbrk(4096);
    return sum == 0;
}
