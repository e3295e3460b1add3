/* Touches one fresh page from each shape of call stack. With an argument the pages start without
 * access, so a debugger stops at just the instructions that otherwise take the page faults. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef HOST_PAGE_BYTES
#define PAGE HOST_PAGE_BYTES
#else
#define PAGE 4096
#endif
#define REAL __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum shape {
    PLAIN,
    INLINES,
    TAIL_CALLS,
    FORKED_TAIL_CALLS,
    RECURSION,
    VARIABLE_FRAME,
    REALIGNED_FRAME,
    CALLBACK,
    LIBRARY,
    VDSO,
    SIGNAL,
    THREAD,
    NO_RETURN,
    SHAPES
};

_Alignas(PAGE) char pages[SHAPES][PAGE];
volatile int one = 1, after_call;

REAL void touch(int shape)
{
    pages[shape][0] = 1;
}

INLINED void inner_inline(int shape)
{
    after_call++; /* gdb hides an inlined call at its first instruction */
    *(volatile char *)pages[shape] = 1;
}

INLINED void outer_inline(int shape)
{
    inner_inline(shape);
    after_call++;
}

REAL void has_inlines(int shape)
{
    outer_inline(shape);
    after_call++;
}

INLINED void inlined_caller(int shape)
{
    has_inlines(shape);
    after_call++;
}

REAL void second_jump(int shape)
{
    after_call += 2;
    touch(shape);
}

REAL void first_jump(int shape)
{
    after_call += 3;
    second_jump(shape);
}

REAL void other_jump(int shape)
{
    after_call += 4;
    touch(shape);
}

REAL void either_jump(int shape)
{
    if (one)
        other_jump(shape);
    else
        second_jump(shape);
}

/* NOLINTNEXTLINE(misc-no-recursion): the shape under test */
REAL void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        touch(RECURSION);
    after_call++;
}

REAL void fill(volatile char *bytes, int shape)
{
    bytes[0] = 1;
    touch(shape);
    after_call++;
}

REAL void variable_frame(void)
{
    fill(alloca((size_t)one * 600), VARIABLE_FRAME);
    after_call++;
}

/* gcc describes this frame with expressions. */
REAL void realigned_frame(void)
{
    _Alignas(64) volatile char aligned[64];
    volatile char sized[one * 24];
    fill(aligned, REALIGNED_FRAME);
    fill(sized, REALIGNED_FRAME);
    after_call++;
}

REAL int compare(const void *left, const void *right)
{
    touch(CALLBACK);
    return *(const int *)left - *(const int *)right;
}

REAL void handle(int signal)
{
    touch(SIGNAL); /* NOLINT(bugprone-signal-handler, cert-sig30-c): it only stores */
    after_call += signal;
}

REAL void *start_thread_here(void *argument)
{
    touch(THREAD);
    after_call++;
    return argument;
}

REAL _Noreturn void leave(void)
{
    touch(NO_RETURN);
    _exit(0);
}

/* Its return address lies beyond its end. */
REAL void ends_in_a_call(void)
{
    if (one)
        leave();
}

static void allow_page(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    size_t shape = (size_t)((char *)info->si_addr - pages[0]) / PAGE;
    mprotect(pages[shape], PAGE, PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = allow_page, .sa_flags = SA_SIGINFO},
                  NULL);
        mprotect(pages, sizeof pages, PROT_NONE);
    }
    touch(PLAIN);
    inlined_caller(INLINES);
    first_jump(TAIL_CALLS);
    either_jump(FORKED_TAIL_CALLS);
    recurse(one * 5);
    variable_frame();
    realigned_frame();
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    memset(pages[LIBRARY], 1, (size_t)one * 8);
    clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)pages[VDSO]);
    (void)signal(SIGUSR1, handle);
    (void)raise(SIGUSR1);
    pthread_t thread;
    if (pthread_create(&thread, NULL, start_thread_here, NULL) == 0)
        pthread_join(thread, NULL);
    ends_in_a_call();
    return 1;
}
