/* A process to attach to. Its threads are there before the recorder, and the main one has ended if
 * there is an argument.
 *
 * For each line of input, every thread faults once on its own page of `ledger` and once on another
 * thread's stack; then a new thread and a new child fault on `ledger` too. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    WORKERS = 3,
    NEW_THREAD = WORKERS,
    NEW_CHILD,
};

struct page {
    _Alignas(PAGE) volatile char bytes[PAGE];
};

struct page ledger[NEW_CHILD + 1];
static struct page *on_stack[WORKERS];
static pthread_barrier_t step;

__attribute__((noinline)) void *touch(void *page)
{
    madvise(page, PAGE, MADV_DONTNEED);
    ((struct page *)page)->bytes[0] = 1;
    return NULL;
}

static void *work(void *page)
{
    long index = (struct page *)page - ledger;
    struct page mine;
    on_stack[index] = &mine;
    for (pthread_barrier_wait(&step);; pthread_barrier_wait(&step)) {
        pthread_barrier_wait(&step);
        touch(page);
        pthread_barrier_wait(&step);
        touch(on_stack[(index + 1) % WORKERS]);
    }
    return NULL;
}

static void start_newcomers(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, touch, &ledger[NEW_THREAD]);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        touch(&ledger[NEW_CHILD]);
        _exit(0);
    }
    wait(NULL);
}

static void *serve(void *unused)
{
    char line[16];
    pthread_barrier_wait(&step);
    while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        for (int i = 0; i < 3; i++)
            pthread_barrier_wait(&step);
        start_newcomers();
    }
    _exit(0);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    pthread_barrier_init(&step, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&thread, NULL, work, &ledger[i]);
    if (argc == 1)
        serve(NULL);
    pthread_create(&thread, NULL, serve, NULL);
    pthread_exit(NULL);
}
