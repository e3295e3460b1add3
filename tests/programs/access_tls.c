/* Thread-locals, in whichever model the compiler is told to use. Built with -DLIBRARY it is the
 * library, and without it the program that calls the library. */
#include <errno.h>
#include <stdio.h>

enum {
    SLOTS = 16
};

extern _Thread_local long exported_total;
extern _Thread_local int exported_table[SLOTS];
long count_in_library(int round);

static _Thread_local long calls = 1;
static _Thread_local struct {
    int hits, misses;
} slots[SLOTS];

__attribute__((noinline)) static long count(int round)
{
    calls++;
    slots[round % SLOTS].misses += round;
    exported_table[round * 7 % SLOTS] += slots[round * 3 % SLOTS].misses;
    exported_total += exported_table[round % SLOTS];
    errno = round;
    return calls + slots[round % SLOTS].hits++;
}

#ifdef LIBRARY
_Thread_local long exported_total;
_Thread_local int exported_table[SLOTS];

long count_in_library(int round)
{
    return count(round);
}
#else
int main(void)
{
    long sum = 0;
    for (int round = 0; round < 20; round++)
        sum += count(round) + count_in_library(round);
    printf("%ld\n", sum);
    return 0;
}
#endif
