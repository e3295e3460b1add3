/* Walks a global and three heap blocks, each for a known time.
 *
 * -DAFTER is a later version: its lines, addresses and offsets have moved, each allocation stands
 * on the line that its neighbour had, `shrinking` takes a fifth of the time, and `added` is new. */
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 1 << 16,
    MS = 1000000
};

struct item {
#ifdef AFTER
    long spare;
#endif
    _Atomic long value;
};

#ifdef AFTER
#define FIRST_LINE 101
struct item added[64];
#else
#define FIRST_LINE 100
#endif
struct item steady[64];

#line FIRST_LINE
static long cpu_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

__attribute__((noinline)) static void walk(struct item *items, long ms)
{
    for (long end = cpu_time_ns() + ms * MS; cpu_time_ns() < end;) {
        for (long i = 0; i < BATCH; i++)
            items[i % 64].value++;
    }
}

int main(void)
{
    struct item *first = calloc(64, sizeof *first);
    struct item *shrinking = calloc(64, sizeof *shrinking);
    struct item *last = calloc(64, sizeof *last);
    walk(steady, 60);
    walk(first, 60);
    walk(last, 60);
#ifdef AFTER
    walk(shrinking, 40);
    walk(added, 80);
#else
    walk(shrinking, 200);
#endif
    return 0;
}
