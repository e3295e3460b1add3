/* Page faults at known places, for the globals* programs. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The page that holds byte SPOT lies wholly inside an array of SIZE bytes, however aligned. */
enum {
    PAGE = 4096,
    SIZE = 3 * PAGE,
    SPOT = 5000
};

/* Prints "label pid address", and drops the page so that the next access to it faults. */
static inline void announce(const char *label, const volatile char *address)
{
    printf("%s %d %p\n", label, (int)getpid(), (const void *)address);
    fflush(stdout);
    if (madvise((void *)(address - (uintptr_t)address % PAGE), PAGE, MADV_DONTNEED) != 0)
        abort();
}

/* A macro, so that the access is compiled as one to the variable itself. */
#define TOUCH_AT(label, array, offset)                                                             \
    (announce(label, &(array)[offset]), (void)*(const volatile char *)&(array)[offset])
#define TOUCH(label, array) TOUCH_AT(label, array, SPOT)
