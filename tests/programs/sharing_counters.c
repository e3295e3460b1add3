/* Two workers on two CPUs count for argv[2] milliseconds, in the arrangement that argv[1] names.
 *
 * With -DPLAIN the counters are not atomic. With -DPADDED each has a cache line of its own. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef PADDED
#define APART alignas(64)
#else
#define APART
#endif

#ifdef PLAIN
typedef volatile long count_t;
#else
typedef _Atomic long count_t;
#endif

enum {
    LINE = 64,
    BATCH = 20000,
    TURN_MS = 10,
    BUCKETS = 16,
    STEPS = 100
};

struct counters {
    APART count_t left;
    APART count_t right;
    APART volatile long limit;
};

static alignas(LINE) struct counters counters;
static alignas(LINE) count_t buckets[BUCKETS];
static alignas(LINE) pthread_barrier_t barrier;
static alignas(LINE) _Atomic long whose_turn;
static alignas(LINE) volatile unsigned long result;
static long run_ms;
static int cpus[2];

struct job {
    void (*work)(const struct job *job);
    count_t *counter;
    int worker;
};

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void count_for(count_t *counter, long ms)
{
    for (long end = now_ms() + ms; now_ms() < end;) {
        for (int i = 0; i < BATCH; i++)
            ++*counter;
    }
}

static void count(const struct job *job)
{
    count_for(job->counter, run_ms);
}

static void count_in_turn(const struct job *job)
{
    for (long turn = 0; turn < run_ms / TURN_MS; turn++) {
        if (turn % 2 == job->worker)
            count_for(job->counter, TURN_MS);
        pthread_barrier_wait(&barrier);
    }
}

static void read_limit(const struct job *job)
{
    (void)job;
    for (long end = now_ms() + run_ms; now_ms() < end;) {
        for (int i = 0; i < BATCH; i++)
            (void)counters.limit;
    }
}

/* The store waits in the store buffer while the thread computes, so it draws next to no samples. */
static void publish(const struct job *job)
{
    unsigned long state = 1;
    for (long end = now_ms() + run_ms; now_ms() < end;) {
        for (long i = 0; i < BATCH / STEPS; i++) {
            *(volatile long *)job->counter = i;
            for (int step = 0; step < STEPS; step++)
                state = state * state + 1;
        }
    }
    result = state;
}

/* It makes up for no stall: a run of writes would be real contention. */
static void publish_seldom(const struct job *job)
{
    for (long now = now_ms(), end = now + run_ms; now < end; now = now_ms()) {
        while (now_ms() == now) {
        }
        *(volatile long *)job->counter = now;
    }
}

/* Neither thread sleeps, and the line is theirs in alternate milliseconds. */
static void count_and_hand_over(const struct job *job)
{
    for (long turn = job->worker; turn < run_ms; turn += 2) {
        while (whose_turn != turn) {
        }
        for (long start = now_ms(); now_ms() == start;) {
            for (int i = 0; i < STEPS; i++)
                ++*job->counter;
        }
        whose_turn = turn + 1;
    }
}

static void count_in_buckets(const struct job *job)
{
    unsigned state = (unsigned)job->worker;
    for (long end = now_ms() + run_ms; now_ms() < end;) {
        for (int i = 0; i < BATCH; i++) {
            state = state * 1664525 + 1013904223;
            ++buckets[state >> 28];
        }
    }
}

static void *run_job(void *argument)
{
    const struct job *job = argument;
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpus[job->worker], &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        abort();
    job->work(job);
    return NULL;
}

static void run_threads(struct job first, struct job second)
{
    pthread_t thread;
    second.worker = 1;
    pthread_create(&thread, NULL, run_job, &second);
    run_job(&first);
    pthread_join(thread, NULL);
}

static void count_in_threads(count_t *first, count_t *second)
{
    run_threads((struct job){count, first, 0}, (struct job){count, second, 1});
}

static void count_in_processes(struct counters *both)
{
    if (fork() == 0) {
        run_job(&(struct job){count, &both->right, 1});
        _exit(0);
    }
    run_job(&(struct job){count, &both->left, 0});
    wait(NULL);
}

static void count_in_neighbouring_blocks(void)
{
    count_t *last = calloc(1, sizeof *last);
    for (;;) {
        count_t *next = calloc(1, sizeof *next);
        if ((size_t)last / LINE == (size_t)next / LINE) {
            count_in_threads(last, next);
            return;
        }
        last = next;
    }
}

/* One thread has a block to itself, and then two contend for the block that replaces it. */
static void count_in_reused_block(void)
{
    count_t *alone = calloc(1, 2000);
    count_for(alone, run_ms);
    free((void *)alone);
    count_t *together = calloc(1, 2000);
    count_in_threads(together, together + 1);
}

/* The first two that the process may use, or its only one twice. */
static void choose_cpus(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            cpus[1] = cpus[found++] = cpu;
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "global";
    run_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 500;
    choose_cpus();
    pthread_barrier_init(&barrier, NULL, 2);
    if (strcmp(mode, "global") == 0) {
        count_in_threads(&counters.left, &counters.right);
    } else if (strcmp(mode, "heap") == 0) {
        struct counters *block = aligned_alloc(LINE, (size_t)4 * LINE);
        memset(block, 0, sizeof *block);
        count_in_threads(&block->left, &block->right);
    } else if (strcmp(mode, "neighbours") == 0) {
        count_in_neighbouring_blocks();
    } else if (strcmp(mode, "reused") == 0) {
        count_in_reused_block();
    } else if (strcmp(mode, "same") == 0) {
        count_in_threads(&counters.left, &counters.left);
    } else if (strcmp(mode, "buckets") == 0) {
        run_threads((struct job){.work = count_in_buckets}, (struct job){.work = count_in_buckets});
    } else if (strcmp(mode, "victim") == 0) {
        run_threads((struct job){count, &counters.left, 0}, (struct job){.work = read_limit});
    } else if (strcmp(mode, "quiet") == 0) {
        run_threads((struct job){publish, &counters.left, 0}, (struct job){.work = read_limit});
    } else if (strcmp(mode, "published") == 0) {
        run_threads((struct job){publish, (count_t *)&counters.limit, 0},
                    (struct job){.work = read_limit});
    } else if (strcmp(mode, "seldom") == 0) {
        run_threads((struct job){publish_seldom, &counters.left, 0},
                    (struct job){.work = read_limit});
    } else if (strcmp(mode, "handoff") == 0) {
        run_threads((struct job){count_and_hand_over, &counters.left, 0},
                    (struct job){count_and_hand_over, &counters.right, 1});
    } else if (strcmp(mode, "readers") == 0) {
        count_for(&counters.left, run_ms / 4);
        run_threads((struct job){.work = read_limit}, (struct job){.work = read_limit});
    } else if (strcmp(mode, "turns") == 0) {
        run_threads((struct job){count_in_turn, &counters.left, 0},
                    (struct job){count_in_turn, &counters.right, 1});
    } else if (strcmp(mode, "forked") == 0) {
        count_in_processes(&counters);
    } else if (strcmp(mode, "mapped") == 0) {
        count_in_processes(
            mmap(NULL, sizeof counters, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    } else {
        fprintf(stderr, "unknown arrangement %s\n", mode);
        return 2;
    }
    return 0;
}
