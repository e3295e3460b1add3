/* Counts the letters and the spaces of a text argv[1] times over, with a thread on each of two
 * CPUs.
 *
 * Each thread has a tally of its own, but the tallies are neighbours in one cache line. With
 * -DPADDED each has a whole line. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

struct tally {
#ifdef PADDED
    alignas(64)
#endif
        _Atomic long letters;
    _Atomic long spaces;
};

static alignas(64) struct tally tallies[2];
static const char text[] = "the quick brown fox jumps over the lazy dog";
static long passes;

/* Left to itself, the scheduler may run both threads on one CPU, where they cannot contend. */
static void move_to_cpu(long rank)
{
    cpu_set_t allowed, chosen;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&chosen);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && rank-- == 0)
            CPU_SET(cpu, &chosen);
    }
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static void *count(void *argument)
{
    struct tally *tally = argument;
    move_to_cpu(tally - tallies);
    for (long pass = 0; pass < passes; pass++) {
        for (const char *at = text; *at; at++) {
            if (*at == ' ')
                tally->spaces++;
            else
                tally->letters++;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    passes = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count, &tallies[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%ld letters, %ld spaces\n", tallies[0].letters + tallies[1].letters,
           tallies[0].spaces + tallies[1].spaces);
    return 0;
}
