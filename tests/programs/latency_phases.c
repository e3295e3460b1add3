/* One instruction that behaves in two ways, and programs that bursts must take care with.
 *
 *     latency_phases MODE SECONDS
 *
 * prints how many accesses it made to its data, or to the small and then the large data. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline)) static
#define SMALL_NODES 128
#define LARGE_NODES (1 << 20)
#define CHASE_STEPS 20000
#define WORDS (1 << 20)
#define ROWS 100000

struct node {
    struct node *next;
    char rest[56];
};

struct ring {
    struct node *at;
    double seconds, accesses;
};

static struct node small[SMALL_NODES], large[LARGE_NODES];
static uint64_t words[WORDS];
static uint32_t indexes[WORDS], row_starts[ROWS + 1];
static volatile uint64_t sink;

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A full-period generator visits every number below a power of two, in no order that is learned. */
static size_t successor(size_t index, size_t count)
{
    return (index * 1664525 + 1013904223) % count;
}

static struct ring make_ring(struct node *nodes, size_t count, double seconds)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].next = &nodes[successor(i, count)];
    return (struct ring){nodes, seconds, 0};
}

KERNEL struct node *chase(struct node *node, long steps)
{
    for (long i = 0; i < steps; i++)
        node = node->next;
    return node;
}

static void *go_round(void *context)
{
    struct ring *ring = context;
    for (double end = thread_seconds() + ring->seconds; thread_seconds() < end;) {
        for (int i = 0; i < 8; i++) {
            long steps = CHASE_STEPS + (long)(sink & 1);
            ring->at = chase(ring->at, steps);
            ring->accesses += (double)steps;
        }
    }
    return NULL;
}

static void two_rings(const char *mode, double seconds)
{
    int turns = strcmp(mode, "alternating") ? 1 : (int)(seconds / 0.05);
    struct ring rings[] = {make_ring(small, SMALL_NODES, seconds / 2 / turns),
                           make_ring(large, LARGE_NODES, seconds / 2 / turns)};
    pthread_t thread;
    if (!strcmp(mode, "threads") && !pthread_create(&thread, NULL, go_round, &rings[0])) {
        go_round(&rings[1]);
        pthread_join(thread, NULL);
    } else {
        for (int i = 0; i < 2 * turns; i++)
            go_round(&rings[i % 2]);
    }
    printf("%.0f %.0f\n", rings[0].accesses, rings[1].accesses);
}

KERNEL uint64_t look_up(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < WORDS; i++)
        sum += words[indexes[i]];
    return sum;
}

/* The same code goes through the same array, first in order and then not. */
static void two_orders(double seconds)
{
    for (int is_random = 0; is_random < 2; is_random++) {
        for (size_t i = 0, index = 0; i < WORDS; i++, index = successor(index, WORDS))
            words[i] = indexes[i] = (uint32_t)(is_random ? index : i);
        for (double end = thread_seconds() + seconds / 2; thread_seconds() < end;)
            sink += look_up();
    }
}

/* The inner loop's pointer advances steadily, whether or not the loop reads all that it passes. */
KERNEL uint64_t sum_rows(uint32_t most)
{
    uint64_t sum = 0;
    for (size_t row = 0; row < ROWS; row++) {
        const uint32_t *at = indexes + row_starts[row], *end = indexes + row_starts[row + 1];
        for (end = end - at > most ? at + most : end; at < end; at++)
            sum += words[*at];
    }
    return sum;
}

static void sparse_rows(uint32_t most, double seconds)
{
    double accesses = 0, each = 0;
    for (size_t i = 0, index = 0; i < WORDS; i++, index = successor(index, WORDS))
        words[i] = indexes[i] = (uint32_t)index;
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t length = 5 + indexes[row] / 1024 % 11;
        row_starts[row + 1] = row_starts[row] + length;
        each += length < most ? length : most;
    }
    double end = thread_seconds() + seconds;
    while (thread_seconds() < end) {
        sink += sum_rows(most);
        accesses += each;
    }
    printf("%.0f\n", accesses);
}

/* As in an interpreter, no loop has a counter. The slow step runs seldom enough to be timed. */
static struct machine {
    size_t at;
    uint64_t random, steps;
} machine;

KERNEL void quick_step(struct machine *state)
{
    state->at = words[state->at];
    state->steps++;
}

KERNEL void slow_step(struct machine *state)
{
    for (int i = 0; i < 100; i++)
        state->random = state->random / (state->at % 7 + 3) * 6364136223846793005U + 1;
}

KERNEL void dispatch(void (*const *step)(struct machine *), const uint64_t *end)
{
    void (*const *first)(struct machine *) = step;
    while (machine.steps < *end) {
        (*step)(&machine);
        step = step[1] ? step + 1 : first;
    }
}

static void interpret(double seconds)
{
    static void (*steps[66])(struct machine *) = {slow_step};
    for (size_t i = 1; i < 65; i++)
        steps[i] = quick_step;
    for (size_t i = 0; i < WORDS; i++)
        words[i] = successor(i, WORDS);
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        dispatch(steps, &(uint64_t){machine.steps + 1000000});
    printf("%lu\n", (unsigned long)machine.steps);
}

static int take_debug_registers(void)
{
    static uint64_t watched[4];
    for (size_t i = 0; i < 4; i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                       .size = sizeof attr,
                                       .bp_type = HW_BREAKPOINT_W,
                                       .bp_addr = (uintptr_t)&watched[i],
                                       .bp_len = sizeof watched[i],
                                       .exclude_kernel = 1};
        if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
            return 0;
    }
    return 1;
}

int main(int argc, char **argv)
{
    if (argc < 3 || (!strcmp(argv[1], "watched") && !take_debug_registers()))
        return EXIT_FAILURE;
    double seconds = strtod(argv[2], NULL);
    if (!strcmp(argv[1], "orders"))
        two_orders(seconds);
    else if (!strcmp(argv[1], "rows") || !strcmp(argv[1], "row_starts"))
        sparse_rows(strcmp(argv[1], "rows") ? 3 + (uint32_t)sink : 100, seconds);
    else if (!strcmp(argv[1], "dispatch"))
        interpret(seconds);
    else
        two_rings(argv[1], seconds);
    return EXIT_SUCCESS;
}
