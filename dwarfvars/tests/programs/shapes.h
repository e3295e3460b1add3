/* What the two units of the C program share. */
#pragma once

struct point {
    int x, y;
};
struct cell {
    char tag;
    struct point at;
    double weight;
};
typedef struct {
    long count;
    struct cell cells[1000];
} grid_t;

typedef struct hidden hidden_t; /* only c_other.c defines it */
extern hidden_t *handle;
extern grid_t shared_grid;

const void *hidden_total(void);
void from_other_unit(long seed);
void consume(long value);
