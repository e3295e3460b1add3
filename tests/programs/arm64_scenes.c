/* For arm64. Prints its mappings, and what a timer's sample would hold at the first execution of
 * each instruction of its scenes. Built with -DLIBRARY it is the library that the program calls. */
// NOLINTBEGIN(performance-no-int-to-ptr): its addresses come from registers
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SCENE __attribute__((noinline, section("scenes")))

struct particle {
    long id, mass, charge;
    struct particle *next;
};

struct code {
    uint32_t *start, *end;
};

extern uint32_t __start_scenes[] __attribute__((visibility("hidden")));
extern uint32_t __stop_scenes[] __attribute__((visibility("hidden")));
extern struct particle exported;
struct code library_scenes(void);
long in_library(long at);

#ifdef LIBRARY
struct particle exported;
static _Thread_local struct particle described[4];

struct code library_scenes(void)
{
    return (struct code){__start_scenes, __stop_scenes};
}

SCENE long in_library(long at)
{
    described[at].mass = at;
    return described[0].id;
}
#else
/* gcc reaches all of these from one anchor. */
static struct particle first, second;
static struct particle crowd[8];
static long links[16], more_links[16];
static _Thread_local struct particle own;
static atomic_long ready, hits;

SCENE void anchored(long at)
{
    first.mass = at;
    __asm__ volatile("" ::: "memory");
    second.charge = at;
    __asm__ volatile("" ::: "memory");
    crowd[at].charge = at;
}

SCENE void through_the_got(long value)
{
    exported.charge = value;
}

SCENE void thread_local(long value)
{
    own.charge = value;
}

SCENE void through_a_pointer(struct particle *one)
{
    one->mass = 7;
}

SCENE void tagged(struct particle *one)
{
    one->charge = 7;
}

/* The last case is entered from the table, so the store just before it has not run. */
SCENE long by_table(long choice, volatile struct particle *one)
{
    switch (choice) {
    case 0:
        return getpgrp();
    case 1:
        return getpid();
    case 2:
        return getuid();
    case 3:
        return getgid();
    case 4:
        return getppid();
    case 5:
        return geteuid();
    case 6:
        return getegid();
    case 7:
        return rand();
    case 8:
        return random();
    case 9:
        return lrand48();
    case 10:
        return mrand48();
    case 11:
        one->id = choice;
        /* fall through */
    case 12:
        one->mass = choice;
        return getpid() + getuid() + getgid();
    default:
        return -1;
    }
}

SCENE void local(long value)
{
    volatile struct particle mine;
    mine.charge = value;
}

SCENE void large_frame(long value)
{
    volatile struct particle many[301];
    many[200].mass = value;
}

SCENE long lost_index(long at)
{
    return links[more_links[at & 15] & 15];
}

SCENE void waits(void)
{
    while (!atomic_load_explicit(&ready, memory_order_acquire))
        __asm__ volatile("yield");
}

SCENE void counts(void)
{
    atomic_fetch_add(&hits, 1);
}

#define BRK 0xd4200000
#define YIELD 0xd503203f

enum {
    STACK_WORDS = 32,
    MOST_WORDS = 2048
};

static struct {
    struct code code;
    uint32_t saved[MOST_WORDS];
} trapped[2];

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    const mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    uint32_t *pc = (uint32_t *)state->pc;
    int part = pc >= trapped[1].code.start && pc < trapped[1].code.end;
    *pc = trapped[part].saved[pc - trapped[part].code.start];
    __builtin___clear_cache((char *)pc, (char *)(pc + 1));
    ready |= *pc == YIELD;
    printf("sample");
    for (int i = 0; i < 31; i++)
        printf(" %llx", state->regs[i]);
    printf(" %llx %llx", state->sp, state->pc);
    for (int i = 0; i < STACK_WORDS; i++)
        printf(" %lx", ((uint64_t *)state->sp)[i]);
    printf("\n");
}

static void trap(int part, struct code code)
{
    char *page = (char *)((uintptr_t)code.start & -(uintptr_t)getpagesize());
    if (code.end - code.start > MOST_WORDS ||
        mprotect(page, (size_t)((char *)code.end - page), PROT_READ | PROT_WRITE | PROT_EXEC))
        exit(EXIT_FAILURE);
    trapped[part].code = code;
    for (uint32_t *at = code.start; at < code.end; at++) {
        trapped[part].saved[at - code.start] = *at;
        *at = BRK;
    }
    __builtin___clear_cache((char *)code.start, (char *)code.end);
}

int main(int argc, char **argv)
{
    (void)argv;
    struct particle *block = calloc(2, sizeof *block);
    char line[1000];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        printf("map %s", line);
    printf("block %p\n", (void *)block);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    trap(0, (struct code){__start_scenes, __stop_scenes});
    trap(1, library_scenes());

    /* Nothing here is a constant or unused, as far as the compiler knows. */
    __asm__ volatile("" ::"r"(&first), "r"(&second), "r"(crowd), "r"(links), "r"(more_links),
                     "r"(&own), "r"(&ready)
                     : "memory");
    anchored(argc + 2);
    through_the_got(argc);
    thread_local(argc);
    through_a_pointer(block + argc);
    tagged((struct particle *)((uintptr_t)&second | (uintptr_t)argc << 59));
    local(argc);
    large_frame(argc);
    waits();
    counts();
    return by_table(11 + argc, &first) + lost_index(argc) + in_library(argc) < 0;
}
#endif
// NOLINTEND(performance-no-int-to-ptr)
