/* The loops that `memprof doctor --self-test` records. src/analyze/self_test knows their names.
 *
 * It prints what it measured itself: the chase's ns in all, its loads, and the cycles in a ns. */
#include "analyze/self_test/loops.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define LOOP __attribute__((noinline))
#define HIDE(value) __asm__ volatile("" : "+r"(value))

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define LARGEST_PAGE_BYTES 65536
#define NODES ((size_t)1 << 20)
#define CACHED_NODES 64
#define SLOTS ((size_t)1 << 18)
#define STEPS ((size_t)1 << 19)
#define ROUND 100000
#define LOOP_NS 150e6

struct node {
    long key;
    struct node *next;
    long rest[6];
};

struct slot {
    long key, count;
    volatile long stamp;
    long rest[5];
};

_Alignas(LARGEST_PAGE_BYTES) struct slot slots[SLOTS];
_Alignas(128) struct counters {
    _Atomic long left, right;
} counters;

static double thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Visits each index below a power of two once, in an order that no prefetcher follows. */
static inline __attribute__((always_inline)) size_t after(size_t index, size_t count)
{
    return (index * 1664525 + 1013904223) & (count - 1);
}

/* An addition of two registers takes one cycle. Some CPUs fold those of constants. */
static double cycles_in_ns(void)
{
    double best = 0;
    uint64_t sum = 0, one = 1;
    HIDE(one);
    for (int round = 0; round < 20; round++) {
        double start = thread_ns();
#pragma GCC unroll 8
        for (long i = 0; i < 8L * ROUND; i++) {
            sum += one;
            HIDE(sum);
        }
        double rate = 8.0 * ROUND / (thread_ns() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

static void *allocate(size_t bytes, int advice)
{
    void *block = NULL;
    if (posix_memalign(&block, HUGE_PAGE_BYTES, bytes)) {
        (void)fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    madvise(block, bytes, advice);
    return block;
}

LOOP void touch_pages(struct node *nodes, size_t nodes_in_page)
{
    for (size_t page = 0; page < TOUCHED_PAGES; page++)
        *(volatile long *)&nodes[page * nodes_in_page].key = 1;
}

static void link_nodes(struct node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].next = &nodes[after(i, count)];
}

LOOP struct node *chase_far(struct node *node, long loads)
{
    for (long i = 0; i < loads; i++)
        node = node->next;
    return node;
}

/* It counts in other steps, so that no linker folds the two. */
LOOP struct node *chase_near(struct node *node, long loads)
{
    for (long i = 0; i < 2 * loads; i += 2) {
        node = node->next;
        HIDE(i);
    }
    return node;
}

LOOP size_t stamp_slots(size_t index, long stores)
{
    for (long i = 0; i < stores; i++) {
        index = after(index, SLOTS);
        slots[index].stamp = i;
    }
    return index;
}

LOOP size_t follow_steps(long loads)
{
    volatile size_t steps[STEPS];
    for (size_t i = 0; i < STEPS; i++)
        steps[i] = after(i, STEPS);
    size_t index = 0;
    for (long i = 0; i < loads; i++)
        index = steps[index];
    return index;
}

static void *count_up(void *counter)
{
    for (double end = thread_ns() + 2 * LOOP_NS; thread_ns() < end;) {
        for (long i = 0; i < ROUND; i++)
            ++*(_Atomic long *)counter;
    }
    return NULL;
}

static void run_chases(void)
{
    struct node *nodes = allocate(NODES * sizeof *nodes, MADV_HUGEPAGE), *node = nodes;
    link_nodes(nodes, NODES);
    long loads = 5 * NODES;
    HIDE(loads);
    double start = thread_ns();
    node = chase_far(node, loads);
    HIDE(node);
    double ns = thread_ns() - start;
    printf("%.0f %ld %.3f\n", ns, loads, cycles_in_ns());

    link_nodes(nodes, CACHED_NODES);
    node = nodes;
    for (double end = thread_ns() + LOOP_NS; thread_ns() < end;)
        node = chase_near(node, loads);
    HIDE(node);
    free(nodes);
}

static void run_others(void)
{
    long count = 10L * ROUND;
    HIDE(count);
    madvise(slots, sizeof slots, MADV_NOHUGEPAGE);
    memset(slots, 1, sizeof slots);
    size_t index = 0;
    for (double end = thread_ns() + LOOP_NS; thread_ns() < end;)
        index = stamp_slots(index, count);
    for (double end = thread_ns() + LOOP_NS; thread_ns() < end;)
        index += follow_steps(4 * count);
    HIDE(index);

    pthread_t other;
    if (pthread_create(&other, NULL, count_up, (void *)&counters.right) == 0) {
        count_up((void *)&counters.left);
        pthread_join(other, NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], TOUCH_ARGUMENT) == 0) {
        size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
        struct node *nodes = allocate(TOUCHED_PAGES * page_bytes, MADV_NOHUGEPAGE);
        touch_pages(nodes, page_bytes / sizeof *nodes);
        free(nodes);
        return EXIT_SUCCESS;
    }
    run_chases();
    run_others();
    return EXIT_SUCCESS;
}
