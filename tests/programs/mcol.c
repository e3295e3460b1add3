/* Sums a 100000 x 2 matrix of complex numbers column by column, argv[1] times.
 *
 * The matrix is stored row by row, so each column's pass uses half of every cache line. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    long real, img;
} elem_t;

enum {
    ROWS = 100000,
    COLUMNS = 2
};

static elem_t aa[ROWS * COLUMNS];

/* Adds the n-th pass to the checksum. Not inlined, so that it has a symbol at every level. */
__attribute__((noinline)) long mat_column(elem_t *m, int nr, int nc, int n)
{
    long real = 0, img = 0;
    for (int i = 0; i < nc; i++) {
        for (int j = 0; j < nr; j++) {
            real += (m + i + nc * j)->real;
            img += (m + i + nc * j)->img;
        }
    }
    return real + img + n;
}

int main(int argc, char **argv)
{
    long passes = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    long checksum = 0;
    for (int n = 0; n < passes; n++)
        checksum += mat_column(aa, ROWS, COLUMNS, n);
    printf("%ld\n", checksum);
    return 0;
}
