/* Reaches a thread-local only through a pointer, in threads that end before the recorder can ask
 * them where their storage is. */
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE 4096
#define THREADS 3

static _Thread_local long counts[8 * PAGE];

static __attribute__((noinline)) void touch(volatile long *place)
{
    madvise((char *)place - (uintptr_t)place % PAGE, PAGE, MADV_DONTNEED);
    *place = 1;
}

static void *work(void *argument)
{
    long *volatile hidden = &counts[4000];
    touch(hidden);
    return argument;
}

int main(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
    work(NULL);
    return 0;
}
