/* Updates random words of 64 MB for argv[1] ms of CPU time on base pages, and then as long on
 * transparent huge pages at the same address. Prints the KB of those that it got. With argv[2], it
 * first waits for a line of input. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define BYTES (64L << 20)
#define HUGE_PAGE (2L << 20)

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void update(char *place, int advice, long ms)
{
    volatile uint64_t *words =
        mmap(place, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    madvise(place, BYTES, advice);
    memset(place, 1, BYTES);
    uint32_t random = 1;
    for (long end = now_ms() + ms; now_ms() < end;) {
        for (int i = 0; i < 100000; i++) {
            random = random * 1664525 + 1013904223;
            words[random >> 9]++;
        }
    }
}

__attribute__((noinline)) void on_base_pages(char *place, long ms)
{
    update(place, MADV_NOHUGEPAGE, ms);
}

__attribute__((noinline)) void on_huge_pages(char *place, long ms)
{
    update(place, MADV_HUGEPAGE, ms);
}

int main(int argc, char **argv)
{
    char line[256];
    if (argc < 2 || (argc > 2 && !fgets(line, sizeof line, stdin)))
        return 1;
    char *place = mmap(NULL, BYTES + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    place += -(uintptr_t)place % HUGE_PAGE;
    on_base_pages(place, strtol(argv[1], NULL, 10));
    on_huge_pages(place, strtol(argv[1], NULL, 10));
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    while (totals && fgets(line, sizeof line, totals)) {
        if (strncmp(line, "AnonHugePages:", 14) == 0)
            printf("%ld\n", strtol(line + 14, NULL, 10));
    }
    return 0;
}
