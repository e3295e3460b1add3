#include "record/calibration/chain.h"

#include "base/table.h"

#include <sys/mman.h>

bool chain_reserve(struct chain *chain, size_t most_bytes)
{
    size_t size = most_bytes + HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    madvise(mapping, size, MADV_HUGEPAGE);
    *chain = (struct chain){mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES, mapping, size};
    return true;
}

/* Each step can be undone, so this is a permutation of the numbers with that many bits. */
static uint64_t shuffle(uint64_t number, unsigned bits)
{
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (unsigned round = 0; round < 2; round++) {
        number = number * HASH_MULTIPLIER & mask;
        number ^= number >> bits / 2;
    }
    return number;
}

UNINSTRUMENTED void chain_link(struct chain *chain, size_t bytes)
{
    size_t count = bytes / CACHE_LINE_BYTES;
    unsigned bits = (unsigned)__builtin_ctzll(count);
    char *line = chain->lines;
    for (size_t i = 1; i <= count; i++) {
        char *next = chain->lines + shuffle(i, bits) * CACHE_LINE_BYTES;
        *(char **)line = next;
        line = next;
    }
}

void chain_clear(struct chain *chain)
{
    if (chain->mapping)
        munmap(chain->mapping, chain->mapped_bytes);
}
