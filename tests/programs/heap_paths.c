/* Usage: heap_paths [in a thread]
 * Wanders up and down a stack of random frames, and allocates on the way. A touch's label is the
 * path to its block: the last letter of each `via_` function, outermost first. */
#include "heap_touch.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>

#define STEPS 200000
#define STEPS_PER_TOUCH 997
#define MAX_DEPTH 300
#define STEPS_PER_GOAL 2000
/* Keeps the frame, and what the pointer is to. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static char path[MAX_DEPTH + 2] = "-";
static unsigned depth, goal, steps, seed = 1;
static unsigned straight_depth; /* if not 0, it goes only straight down to there */

static unsigned random_below(unsigned limit)
{
    seed = seed * 1103515245 + 12345;
    return (seed >> 16) % limit;
}

static void wander(char letter);

/* Two of one size, so that different stacks have their frames in the same places. */
static KEPT void via_a(void)
{
    wander('a');
    KEEP(0);
}

static KEPT void via_b(void)
{
    wander('b');
    KEEP(0);
}

/* Its end is found by fp. Its unused part has the return addresses of earlier stacks. */
static KEPT void via_v(void)
{
    char *room = alloca(16 + 48 * (size_t)random_below(4));
    wander('v');
    KEEP(room);
}

/* It realigns the stack, and saves where that was. */
static KEPT void via_r(void)
{
    _Alignas(64) char aligned[64];
    KEEP(alloca(16 + (size_t)random_below(2)));
    wander('r');
    KEEP(aligned);
}

/* What is above it is too far away to be remembered. */
static KEPT void via_h(void)
{
    char room[600000];
    wander('h');
    KEEP(room);
}

static KEPT void via_s(int number)
{
    wander('s');
    KEEP(number);
}

static KEPT void send_signal(void)
{
    raise(SIGUSR1);
    KEEP(0);
}

static void (*choose_call(void))(void)
{
    static void (*const common[])(void) = {via_a, via_b, via_a, via_b, via_v, via_r};
    unsigned choice = random_below(120);
    if (choice == 0 && !strchr(path, 'h'))
        return via_h;
    return choice == 1 ? send_signal : common[choice % 6];
}

static KEPT void wander(char letter)
{
    path[++depth] = letter;
    if (depth < straight_depth) {
        via_a();
    } else if (straight_depth) {
        void *block = malloc(LARGE);
        touch_middle(path, block);
        free(block);
    }
    while (!straight_depth && steps < STEPS) {
        if (steps++ % STEPS_PER_GOAL == 0)
            goal = random_below(random_below(2) ? 6 : MAX_DEPTH);
        void *volatile block = malloc(steps % STEPS_PER_TOUCH ? 1 : LARGE);
        if (steps % STEPS_PER_TOUCH == 0)
            touch_middle(path, block);
        free(block);
        if (depth < MAX_DEPTH && random_below(4) < (depth < goal ? 3 : 1))
            choose_call()();
        else if (depth > 1)
            break;
    }
    path[depth--] = 0;
}

static void *start(void *unused)
{
    /* Stacks that differ in one frame, at or near the last that a block gets. */
    for (straight_depth = 30; straight_depth < 35; straight_depth++) {
        via_a();
        via_b();
    }
    straight_depth = 0;
    via_a();
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    struct sigaction action = {.sa_handler = via_s, .sa_flags = SA_NODEFER};
    CHECK(!sigaction(SIGUSR1, &action, NULL));
    pthread_t thread;
    if (argc > 1)
        CHECK(!pthread_create(&thread, NULL, start, NULL) && !pthread_join(thread, NULL));
    else
        start(NULL);
    return 0;
}
