/* Loops that wait for a flag or a lock, and loops that only look as if they did. A timer's signal
 * plays the other thread, so each takes the same time however busy the machine is. */
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))
#define PAUSE() __builtin_ia32_pause()

enum {
    MICROSECONDS = 30000,
    COUNT = 64
};

static volatile int stop, never;
static atomic_int lock, free_lock;
static atomic_flag taken;
static atomic_long counter;
static struct node {
    struct node *volatile next;
} ring = {&ring};
long table[COUNT], count = COUNT, result;

NOINLINE void waits_plainly(void)
{
    while (!stop)
        continue;
}

NOINLINE void waits_with_pause(void)
{
    while (atomic_load(&lock))
        PAUSE();
}

NOINLINE void waits_and_counts_tries(void)
{
    long tries = 0;
    for (; !stop; tries++)
        PAUSE();
    result = tries;
}

NOINLINE void waits_for_either(void)
{
    while (!stop && !never)
        continue;
}

NOINLINE void waits_before_each_job(void)
{
    for (long i = 0; i < count; i++) {
        while (!stop)
            continue;
        table[i] += i;
    }
}

NOINLINE void waits_by_exchange(void)
{
    while (atomic_exchange(&lock, 1))
        continue;
}

NOINLINE void waits_by_test_and_set(void)
{
    while (atomic_flag_test_and_set(&taken))
        continue;
}

NOINLINE void waits_by_compare_exchange(void)
{
    int expected = 0;
    while (!atomic_compare_exchange_weak(&lock, &expected, 1))
        expected = 0;
}

NOINLINE void waits_then_exchanges(void)
{
    while (atomic_load(&lock) || atomic_exchange(&lock, 1))
        continue;
}

NOINLINE void works_in_a_register(void)
{
    unsigned long state = 1;
    while (!stop)
        state = state * 6364136223846793005 + 1;
    result = (long)state;
}

NOINLINE void works_in_floats(void)
{
    double x = 1;
    while (!stop)
        x = x / 3 + 1;
    result = (long)x;
}

NOINLINE void works_in_an_inner_loop(void)
{
    long sum = 0;
    while (!stop) {
        for (long i = 0; i < count; i++)
            sum += ((volatile long *)table)[i];
    }
    result = sum;
}

NOINLINE void works_when_there_is_a_job(void)
{
    while (!stop) {
        if (!never)
            ((volatile long *)table)[0] = 1;
    }
}

NOINLINE void works_along_a_list(void)
{
    for (struct node *node = &ring; !stop;)
        node = node->next;
}

NOINLINE void works_under_a_free_lock(void)
{
    while (!stop) {
        while (atomic_exchange(&free_lock, 1))
            continue;
        atomic_store(&free_lock, 0);
    }
}

NOINLINE void works_by_compare_exchange(void)
{
    while (!stop) {
        long old = atomic_load(&counter);
        while (!atomic_compare_exchange_strong(&counter, &old, old + 1))
            continue;
    }
}

static void release(int signal)
{
    (void)signal;
    stop = 1;
    atomic_store(&lock, 0);
    atomic_flag_clear(&taken);
}

static void run(void (*loop)(void))
{
    stop = 0;
    atomic_store(&lock, 1);
    atomic_flag_test_and_set(&taken);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = MICROSECONDS}, NULL);
    loop();
}

int main(void)
{
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = release}, NULL);
    run(waits_plainly);
    run(waits_with_pause);
    run(waits_and_counts_tries);
    run(waits_for_either);
    run(waits_before_each_job);
    run(waits_by_exchange);
    run(waits_by_test_and_set);
    run(waits_by_compare_exchange);
    run(waits_then_exchanges);
    run(works_in_a_register);
    run(works_in_floats);
    run(works_in_an_inner_loop);
    run(works_when_there_is_a_job);
    run(works_along_a_list);
    run(works_under_a_free_lock);
    run(works_by_compare_exchange);
    return 0;
}
