/* Usage: churn PAIRS [LIVE [THREADS]]
 * Replaces the oldest of LIVE blocks PAIRS times, 16 frames deep, and prints the CPU time of one
 * malloc and free. All threads but one are idle. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The others are main, and three of the C library's. */
#define RECURSIONS 12

static long pairs, live = 64;
static void **blocks;

/* NOLINTNEXTLINE(misc-no-recursion): it makes the frames */
static __attribute__((noinline)) void descend(int frames)
{
    if (frames > 1) {
        descend(frames - 1);
        __asm__ volatile("");
        return;
    }
    for (long i = 0, oldest = 0; i < pairs; i++, oldest = oldest + 1 < live ? oldest + 1 : 0) {
        free(blocks[oldest]);
        blocks[oldest] = malloc(16 + (size_t)i % 8 * 16);
    }
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    pairs = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    live = argc > 2 ? strtol(argv[2], NULL, 10) : live;
    for (long threads = argc > 3 ? strtol(argv[3], NULL, 10) : 1; threads > 1; threads--)
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    blocks = calloc((size_t)live, sizeof *blocks);
    double start = cpu_ns();
    descend(RECURSIONS);
    printf("%.2f ns\n", (cpu_ns() - start) / (double)pairs);
    return 0;
}
