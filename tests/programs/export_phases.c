/* Two phases over one array: a slow sweep that moves each body, then a random walk that weighs the
 * first third of them. */
#include <stdint.h>
#include <stdlib.h>

struct body {
    double x, y, z, vx, vy, vz;
    char name[60];
    double mass;
    int id;
};

enum {
    BODIES = 1 << 19,
    BATCH = 1 << 12
};

__attribute__((noinline)) void move(struct body *batch)
{
    for (int i = 0; i < BATCH; i++)
        batch[i].x += batch[i].vx;
}

__attribute__((noinline)) double weigh(const struct body *bodies, long picks)
{
    double total = 0;
    for (uint64_t state = 1; picks--; state = state * 6364136223846793005U + 1)
        total += bodies[(state >> 40) % (BODIES / 3)].mass;
    return total;
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    struct body *bodies = calloc(BODIES, sizeof *bodies);
    for (long first = 0; first < BODIES; first += BATCH) {
        for (long step = 0; step < steps; step++)
            move(bodies + first);
    }
    double total = weigh(bodies, steps * BODIES / 4);
    free(bodies);
    return total != 0;
}
