/* Walks a ledger argv[1] times, and computes a checksum of each entry. The entries are a list, in
 * the order in which a long run of insertions and removals might leave it.
 *
 * -DCOMPACT places each after the one before instead. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ENTRIES = 1 << 20,
    TEXT_BYTES = 56
};

struct entry {
    struct entry *next;
    uint8_t text[TEXT_BYTES];
};

static uint32_t crc_table[256];

__attribute__((noinline)) uint32_t checksum(const uint8_t *text, uint32_t crc)
{
    for (int i = 0; i < TEXT_BYTES; i++)
        crc = crc_table[(crc ^ text[i]) & 0xff] ^ crc >> 8;
    return crc;
}

__attribute__((noinline)) long count_entries(const struct entry *entry)
{
    long count = 0;
    for (; entry; entry = entry->next)
        count++;
    return count;
}

static size_t place_of(size_t number)
{
#ifdef COMPACT
    return number;
#else
    size_t mixed = number * 1664525 % ENTRIES;
    return (mixed ^ mixed >> 9) * 22695477 % ENTRIES;
#endif
}

int main(int argc, char **argv)
{
    long passes = argc > 1 ? strtol(argv[1], NULL, 10) : 6;
    for (uint32_t i = 0; i < 256; i++)
        crc_table[i] = i * 2654435761U;
    struct entry *entries = calloc(ENTRIES, sizeof *entries);
    for (size_t i = 0; i + 1 < ENTRIES; i++)
        entries[place_of(i)].next = &entries[place_of(i + 1)];
    long count = 0;
    uint32_t crc = 1;
    for (long pass = 0; pass < passes; pass++) {
        entries[pass].text[0] = 0;
        count += count_entries(entries);
        for (size_t i = 0; i < ENTRIES; i++)
            crc = checksum(entries[i].text, crc);
    }
    printf("%ld entries, checksum %08x\n", count, crc);
    free(entries);
    return 0;
}
