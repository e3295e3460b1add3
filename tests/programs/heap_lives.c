/* What a process can do that the shim must come through. The argument names the scenario. */
#define _GNU_SOURCE
#include "heap_touch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

#define THREADS 8

static char **arguments;
static atomic_bool is_over;
static volatile sig_atomic_t signals_handled;

/* A few thousand rounds fill a ring. */
static void churn(long rounds)
{
    for (long i = 0; i < rounds; i++) {
        errno = EDOM;
        void *volatile block = malloc(16 + (size_t)i % 200);
        free(block);
        CHECK(errno == EDOM);
    }
}

static void wait_for_child(void)
{
    int status = -1;
    CHECK(wait(&status) > 0 && status == 0);
}

static void *replace_block(void *block)
{
    touch_middle("by_main", block);
    free(block);
    churn(2000);
    block = malloc(LARGE); /* site: by_thread */
    pthread_exit(block);
}

/* More threads in all than there are rings. */
static void threads(void)
{
    for (int round = 0; round < 80; round++) {
        pthread_t all[THREADS];
        for (int i = 0; i < THREADS; i++)
            CHECK(!pthread_create(&all[i], NULL, replace_block, malloc(LARGE))); /* site: by_main */
        for (int i = 0; i < THREADS; i++) {
            void *block = NULL;
            CHECK(!pthread_join(all[i], &block));
            touch_middle("by_thread", block);
            free(block);
        }
    }
}

static void *churn_until_over(void *unused)
{
    while (!is_over)
        churn(100);
    return unused;
}

static void forks(void)
{
    void *block = malloc(LARGE); /* site: before_fork */
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, churn_until_over, NULL));
    for (int round = 0; round < 20; round++) {
        if (fork() == 0) {
            touch_middle("before_fork", block);
            free(block);
            touch_middle("in_child", malloc(LARGE)); /* site: in_child */
            _exit(0);
        }
        wait_for_child();
        touch_middle("before_fork", block);
    }
    is_over = 1;
    CHECK(!pthread_join(thread, NULL));
}

/* More processes in all than there are rings. */
static void many_forks(void)
{
    for (int round = 0; round < 600; round++) {
        if (fork() == 0) {
            touch_middle("in_one_of_many", malloc(LARGE)); /* site: in_one_of_many */
            _exit(0);
        }
        wait_for_child();
    }
}

static void once(void)
{
    touch_middle("once", malloc(LARGE)); /* site: once */
}

static void execs(void)
{
    char *again[] = {arguments[0], "once", NULL};
    pid_t child = 0;
    CHECK(posix_spawn(&child, again[0], NULL, NULL, again, environ) == 0);
    wait_for_child();
    void *block = malloc(LARGE); /* site: before_exec */
    CHECK(execv("/nonexistent", again) < 0);
    touch_middle("before_exec", block);
    execv(again[0], again);
}

/* The other arguments are libraries, each of which the loader puts where the last one was. */
static void plugins(void)
{
    char *previous = NULL;
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        CHECK(library);
        char *(*run)(void) = (char *(*)(void))dlsym(library, "plugin_run");
        char *block = run();
        if (previous)
            touch_middle("unloaded", previous);
        previous = block;
        CHECK(dlclose(library) == 0);
    }
}

/* mmap is the one allocation that a handler may make at any moment. */
static void map_in_handler(int number)
{
    (void)number;
    void *pages = mmap(NULL, LARGE, WRITABLE, ANONYMOUS, -1, 0); /* site: handler */
    touch_middle("handler", pages);
    munmap(pages, LARGE);
    signals_handled++;
}

static void signals(void)
{
    static char other_stack[1 << 16];
    CHECK(!sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL));
    struct sigaction action = {.sa_handler = map_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(!sigaction(SIGALRM, &action, NULL));
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    while (signals_handled < 100)
        churn(100);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

static void descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        CHECK(close(fd) < 0);
    close(STDIN_FILENO);
    churn(100000);
    CHECK(open("/dev/null", O_RDONLY) == STDIN_FILENO);
    touch_middle("after_closing", malloc(LARGE)); /* site: after_closing */
}

/* The test deals with the recorder once it sees the first line, and then closes the input. */
static void outlive(void)
{
    once();
    CHECK(getchar() == EOF);
    churn(1000000);
    forks();
    puts("done");
}

static void busy(void)
{
    churn(6000000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"threads", threads}, {"forks", forks},     {"many_forks", many_forks},
                     {"once", once},       {"execs", execs},     {"plugins", plugins},
                     {"signals", signals}, {"outlive", outlive}, {"descriptors", descriptors},
                     {"busy", busy}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof scenarios[0]; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
