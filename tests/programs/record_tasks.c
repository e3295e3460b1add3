/* Workloads for the recorder: record_tasks MODE NUMBER.
 *
 * Each task faults on memory in touch(), so that its samples can be counted. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    MAX_THREADS = 1000,
    THREAD_STACK_BYTES = 1 << 16,
};

/* Makes exactly one page fault for each page. */
__attribute__((noinline)) void touch(long pages)
{
    char *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < pages; i++) {
        *(volatile char *)memory = 1;
        madvise(memory, PAGE, MADV_DONTNEED);
    }
}

static void *run_thread(void *barrier)
{
    touch(1);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void run_threads(long count)
{
    static pthread_t threads[MAX_THREADS];
    pthread_barrier_t all_alive;
    pthread_attr_t small;
    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, THREAD_STACK_BYTES);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &small, run_thread, &all_alive))
            abort();
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *touch_in_a_while(void *unused)
{
    usleep(20000);
    touch(1);
    return unused;
}

/* Starts threads without end, about `count` of which live at a time. */
static void churn(long count)
{
    pthread_t thread;
    for (long i = 0; pthread_create(&thread, NULL, touch_in_a_while, NULL) == 0; i++) {
        pthread_detach(thread);
        usleep((useconds_t)(20000 / count));
        if (i == count && puts("churning") >= 0)
            fflush(stdout);
    }
}

static void run_processes(long count, char *program)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            execv(program, (char *[]){program, "touch", "1", NULL});
            abort();
        }
        if (i >= 3)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        continue;
}

static void spin(long milliseconds)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

/* Faults once to begin with, and again for each line of input. */
static void serve(long pages)
{
    char line[16];
    do {
        touch(pages);
        puts("touched");
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *mode = argv[1];
    long number = strtol(argv[2], NULL, 10);
    if (strcmp(mode, "threads") == 0 && number <= MAX_THREADS) {
        run_threads(number);
    } else if (strcmp(mode, "processes") == 0) {
        run_processes(number, argv[0]);
    } else if (strcmp(mode, "churn") == 0) {
        churn(number);
    } else if (strcmp(mode, "spin") == 0) {
        spin(number);
    } else if (strcmp(mode, "serve") == 0) {
        serve(number);
    } else if (strcmp(mode, "deaf") == 0) {
        signal(SIGINT, SIG_IGN);
        serve(number);
    } else if (strcmp(mode, "crash") == 0) {
        touch(number);
        raise(SIGSEGV);
    } else if (strcmp(mode, "daemon") == 0) {
        touch(number);
        if (daemon(1, 1) == 0)
            serve(0);
    } else {
        touch(number);
    }
    return 0;
}
