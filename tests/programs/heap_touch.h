/* Lets a test of the heap choose its samples. touch() prints a label, the pid and an address, and
 * makes a page fault there. The label is that of the "site:" comment on the allocating line. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef HOST_PAGE_BYTES
#define PAGE HOST_PAGE_BYTES
#else
#define PAGE 4096
#endif
/* A block of this size has the page of its middle byte to itself. */
#define LARGE (4 * (size_t)PAGE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define WRITABLE (PROT_READ | PROT_WRITE)
#define KEPT __attribute__((noinline, used))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

static KEPT void load_byte(const volatile char *address)
{
    (void)*address;
}

/** No other thread may be using the page. */
static KEPT void touch(const char *label, const void *address)
{
    char saved[PAGE];
    char *page = (char *)address - (uintptr_t)address % PAGE;
    memcpy(saved, page, PAGE);
    CHECK(madvise(page, PAGE, MADV_DONTNEED) == 0);
    load_byte((const char *)address);
    memcpy(page, saved, PAGE);
    int length = snprintf(saved, PAGE, "%s %d %p\n", label, (int)getpid(), address);
    CHECK(write(STDOUT_FILENO, saved, (size_t)length) == length);
}

static inline void touch_middle(const char *label, const void *block)
{
    /* Keeps the compiler from taking this for a read of the block's contents. */
    const char *volatile start = (const char *)block;
    touch(label, start + LARGE / 2);
}
