#include "base/radix_sort.h"

#include <string.h>

#define WIDEST_DIGIT_BITS 11U
#define NARROWEST_DIGIT_BITS 4U

/** Some bits of a key's distance from the least. */
struct digit {
    uint64_t least;
    unsigned shift, bits;
};

static inline size_t digit_of(struct digit digit, uint64_t key)
{
    return (key - digit.least) >> digit.shift & ((1U << digit.bits) - 1);
}

static void sort_by_digit(const struct key_value *from, size_t count, struct digit digit,
                          struct key_value *to)
{
    uint32_t places[1U << WIDEST_DIGIT_BITS];
    size_t values = (size_t)1 << digit.bits;
    memset(places, 0, values * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[digit_of(digit, from[i].key)]++;
    for (uint32_t value = 0, taken = 0; value < values; value++) {
        taken += places[value];
        places[value] = taken - places[value];
    }
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(digit, from[i].key)]++] = from[i];
}

/* A radix sort, by those bits in which the keys differ. */
static void sort_items(struct key_value *items, size_t count, uint64_t least)
{
    struct digit digit = {least, .bits = NARROWEST_DIGIT_BITS};
    while (digit.bits < WIDEST_DIGIT_BITS && 2 * count >> digit.bits)
        digit.bits++;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= items[i].key - least;
    OWNED_MEMORY struct key_value *spare = reallocate(NULL, count, sizeof *spare);
    struct key_value *sorted = items;
    while (differing) {
        digit.shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~(((UINT64_C(1) << digit.bits) - 1) << digit.shift);
        struct key_value *to = sorted == items ? spare : items;
        sort_by_digit(sorted, count, digit, to);
        sorted = to;
    }
    if (sorted != items)
        memcpy(items, sorted, count * sizeof *items);
}

void radix_sort(struct key_value *items, size_t count)
{
    size_t ascending = 1;
    while (ascending < count && items[ascending - 1].key <= items[ascending].key)
        ascending++;
    if (ascending >= count)
        return;
    uint64_t least = UINT64_MAX;
    for (size_t i = ascending; i < count; i++)
        least = MIN(least, items[i].key);
    size_t in_place = array_count_up_to(items, ascending, sizeof *items, least);
    sort_items(items + in_place, count - in_place, least);
}
