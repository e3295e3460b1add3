/* Two processes share a CPU. Each allocates a block, faults on it and frees it, over and over, at
 * two sites in turn. The blocks have the same address, so only a sample's time tells the site. The
 * offset in the page says which site it was, and which process. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE_BYTES 8
#define CHILD_BYTES 16

static size_t page_bytes, own_offset;

__attribute__((noinline)) void fault_in(char *block, size_t offset)
{
    char *page = block + page_bytes - (uintptr_t)block % page_bytes;
    madvise(page, page_bytes, MADV_DONTNEED);
    (void)*(volatile char *)(page + own_offset + offset);
    free(block);
    usleep(1000);
}

__attribute__((noinline)) void first_site(void)
{
    fault_in(malloc(3 * page_bytes), 0);
}

__attribute__((noinline)) void second_site(void)
{
    fault_in(malloc(3 * page_bytes), SITE_BYTES);
}

int main(int argc, char **argv)
{
    page_bytes = (size_t)getpagesize();
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    pid_t child = fork();
    own_offset = child ? 0 : CHILD_BYTES;
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
        first_site();
        second_site();
    }
    if (child && wait(NULL) > 0)
        printf("%d %d\n", (int)getpid(), (int)child);
    return 0;
}
