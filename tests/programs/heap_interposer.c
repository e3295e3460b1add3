/* A user's own LD_PRELOAD, which says at the end whether it saw a request for LARGE bytes. */
#define _GNU_SOURCE
#include "heap_touch.h"

#include <dlfcn.h>

static int has_seen_request;

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    has_seen_request |= size == LARGE;
    return next(size);
}

static __attribute__((destructor)) void tell(void)
{
    if (has_seen_request)
        fputs("the interposer was called\n", stderr);
}
