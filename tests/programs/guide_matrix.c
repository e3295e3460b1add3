/* Adds up a matrix argv[1] times, column by column, though it is stored row by row.
 *
 * -DBY_ROWS swaps the two loops. */
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 4096
};

static long grid[SIDE][SIDE];

__attribute__((noinline)) long grid_sum(void)
{
    long sum = 0;
#ifdef BY_ROWS
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++)
            sum += grid[row][column];
    }
#else
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++)
            sum += grid[row][column];
    }
#endif
    return sum;
}

int main(int argc, char **argv)
{
    long passes = argc > 1 ? strtol(argv[1], NULL, 10) : 12;
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++)
            grid[row][column] = row ^ column;
    }
    long total = 0;
    for (long pass = 0; pass < passes; pass++) {
        grid[0][pass % SIDE]++;
        total += grid_sum();
    }
    printf("%ld\n", total);
    return 0;
}
