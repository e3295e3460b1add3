/* A ring of pointers through cache lines, in an order that no prefetcher follows. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

/** For a loop that is timed, which a sanitizer's checks would slow. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

/** Starts as zero. */
struct chain {
    char *lines; /* the first word of each points to the next in the ring */
    void *mapping;
    size_t mapped_bytes;
};

/** Reserves addresses, on huge pages where the kernel has them. False if it cannot. */
bool chain_reserve(struct chain *chain, size_t most_bytes);
/** Makes a new ring of the first `bytes`, a power of two. Only these take memory. */
void chain_link(struct chain *chain, size_t bytes);
void chain_clear(struct chain *chain);
