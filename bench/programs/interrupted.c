/* Reads the clock for two seconds, and prints the percentage of them in which it did not run.
 *
 * That is what sampling takes from any program. Unlike a running time, it hardly changes with how
 * fast the machine happens to be. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define RUN_NS 2000000000
#define SHORTEST_GAP_NS 600

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(void)
{
    int64_t start = now_ns(), latest = start, lost = 0;
    while (latest - start < RUN_NS) {
        int64_t now = now_ns();
        if (now - latest > SHORTEST_GAP_NS)
            lost += now - latest;
        latest = now;
    }
    printf("%f\n", 100 * (double)lost / (double)(latest - start));
    return 0;
}
