/* The second unit of the C program. */
#include "expect.h"
#include "shapes.h"

struct hidden {
    int id;
    long total;
};

static struct hidden instance;
static struct point twin;
grid_t shared_grid;

const void *hidden_total(void)
{
    handle = &instance;
    return &instance.total;
}

/* Link-time optimisation inlines this into the other unit. */
void from_other_unit(long seed)
{
    static short calls[4];
    struct cell spare = {.at.y = (int)seed};
    EXPECT(spare.at.y, "struct cell", "from_other_unit");
    EXPECT(calls[3], "short", "from_other_unit");
    EXPECT(twin.y, "struct point", NULL);
}

NOINLINE void consume(long value)
{
    __asm__ volatile("" ::"r"(value));
}
