/* Keeps secrets where programs keep them, while it accesses memory that must still get its name.
 * No address is computed from a secret.
 *
 * Usage: private_values CASE ROUNDS, with a line "TEXT PIN KEY" on standard input. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT 4096
#define PAGE 4096
/* A CPU retires a short chase in one step, so that no timer sample falls inside it. */
#define LINKS 16

struct cell {
    long key, value;
};

struct node {
    struct node *next;
};

static char text[64];
static unsigned pin;
static uint64_t key;
static volatile uint64_t result;
/* Without relocation, it spans the addresses that a PIN of seven digits would have. */
static volatile struct cell table[1 << 20];
static volatile struct {
    long first, second;
} counters __attribute__((aligned(64)));
static struct node *volatile chain;
static long rounds;

#define HOLD(value) __asm__ volatile("" : "+r"(value))

/* Each fault is a sample, and so is some of the time in the kernel. */
__attribute__((noinline)) static void use_kernel(void)
{
    char *pages = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)pages = 1;
    munmap(pages, PAGE);
}

__attribute__((noinline)) static void *hold(void *counter)
{
    char password[sizeof text];
    memcpy(password, text, sizeof text);
    volatile unsigned stacked_pin = pin;
    volatile uint64_t stacked_key = key, wide_pin = pin;
    /* So many that the frame pointer register gets one. */
    uint64_t a = key, b = key, c = key, d = key, e = key, f = key, g = pin;
    for (long i = 0; i < rounds * COUNT; i++) {
        if (counter)
            ++*(volatile long *)counter;
        else
            table[i * 4099 % (1 << 20)].value += password[i % 8] & 1;
        if (i % COUNT == 0 && !counter)
            use_kernel();
        HOLD(a);
        HOLD(b);
        HOLD(c);
        HOLD(d);
        HOLD(e);
        HOLD(f);
        HOLD(g);
    }
    result = a + b + c + d + e + f + g + stacked_pin + stacked_key + wide_pin;
    return NULL;
}

static void share(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hold, (void *)&counters.first);
    hold((void *)&counters.second);
    pthread_join(thread, NULL);
}

/* Two letters over the low bytes of an old pointer leave a word that points into the same block.
 * Prints that word. */
__attribute__((noinline)) static void overlay(void)
{
    volatile char *block = aligned_alloc(1 << 16, 1 << 16);
    volatile union {
        volatile char *pointer;
        char letters[2];
    } slot = {block};
    slot.letters[0] = text[0];
    slot.letters[1] = text[1];
    uint64_t word = (uintptr_t)block;
#ifdef __x86_64__
    __asm__ volatile("movw %1, %w0" : "+r"(word) : "m"(*(const uint16_t *)text));
#endif
    /* The addresses are even, and the first letter is odd. */
    for (long i = 0; i < rounds * COUNT; i++) {
        block[i * 64 % (1 << 16)]++;
        __asm__ volatile("" : : "r"(word));
    }
    printf("%p %d\n", (void *)block, slot.letters[0] != 0);
}

/* The last link is the key, and is loaded but never followed. */
__attribute__((noinline)) static void chase(void)
{
    static struct node nodes[LINKS];
    for (int i = 1; i < LINKS; i++)
        nodes[i - 1].next = &nodes[i];
    memcpy((void *)&nodes[LINKS - 1].next, &key, sizeof key);
    chain = nodes;
    for (long i = 0; i < rounds * COUNT; i++) {
        struct node *node = chain + i % LINKS;
        while (!((uintptr_t)node & 1))
            node = node->next;
        HOLD(node);
    }
}

/* Likewise for an index, which here is the PIN. Prints where that would lead. */
__attribute__((noinline)) static void chase_indices(void)
{
    /* The mapping that follows the links' is so large that the PIN leads into it. */
    size_t size = (size_t)pin * sizeof(unsigned) + PAGE;
    char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, PAGE, PROT_READ | PROT_WRITE);
    unsigned *links = (unsigned *)pages;
    for (unsigned i = 1; i < LINKS; i++)
        links[i - 1] = i;
    links[LINKS - 1] = pin;
    HOLD(links);
    for (long i = 0; i < rounds * COUNT; i++) {
        unsigned long index = (unsigned long)i % LINKS;
        HOLD(index);
        while (index < LINKS)
            index = links[index];
    }
    printf("%p\n", (void *)&links[pin]);
}

__attribute__((noinline)) static void prefetch(void)
{
    for (long i = 0; i < rounds * COUNT; i++) {
        const void *link = NULL;
        memcpy((void *)&link, &key, sizeof key);
        HOLD(link);
        __builtin_prefetch(link);
    }
}

__attribute__((noinline)) static void variable_length(long count)
{
    __attribute__((unused)) volatile struct cell cells[count];
    volatile uint64_t stacked_key = key, wide_pin = pin;
    for (long i = 0; i < rounds * COUNT; i++)
        cells[(i & 7) + 1].value = i;
    result = stacked_key + wide_pin;
}

int main(int argc, char **argv)
{
    char line[128], *rest = line;
    if (argc != 3 || !fgets(line, sizeof line, stdin))
        return 2;
    snprintf(text, sizeof text, "%s", strsep(&rest, " "));
    pin = (unsigned)strtoul(rest, &rest, 0);
    key = strtoull(rest, NULL, 0);
    rounds = strtol(argv[2], NULL, 0);
    if (strcmp(argv[1], "hold") == 0)
        hold(NULL);
    else if (strcmp(argv[1], "share") == 0)
        share();
    else if (strcmp(argv[1], "overlay") == 0)
        overlay();
    else if (strcmp(argv[1], "chase") == 0)
        chase();
    else if (strcmp(argv[1], "chase_indices") == 0)
        chase_indices();
    else if (strcmp(argv[1], "prefetch") == 0)
        prefetch();
    else
        variable_length(argc + 6);
}
