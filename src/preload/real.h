/* The next definitions of malloc, free, mmap and the rest after the shim's own, as dlsym finds
 * them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct code_range {
    uint64_t start, size;
};

static inline bool code_range_holds(struct code_range range, uint64_t address)
{
    return address - range.start < range.size;
}

struct real_functions {
    bool is_found;
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    size_t (*usable_size)(void *); /* NULL unless it is the allocator's own */
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    int (*dlclose)(void *);

    bool can_find_objects; /* glibc 2.35 or later; if not, the ranges are empty */
    struct code_range shim, allocator;
};

extern struct real_functions real;

/** Fills in `real`, once. False for a call that the search itself has caused. */
bool real_find(void);
/** Whether the program has a malloc of its own, which comes before the shim's. */
bool real_is_bypassed(void);
/** The next definition of the name, or NULL. It clears the error that the workload may be about
 *  to ask dlerror() for, so it is for use at the start. */
void *real_symbol(const char *name);
