#include "base/keyed.h"

#include <stdbool.h>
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

static void sort_by_digit(const struct keyed *from, size_t count, struct digit digit,
                          struct keyed *to)
{
    size_t places[1U << WIDEST_DIGIT_BITS], values = (size_t)1 << digit.bits;
    memset(places, 0, values * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[digit_of(digit, from[i].key)]++;
    for (size_t value = 0, taken = 0; value < values; value++) {
        taken += places[value];
        places[value] = taken - places[value];
    }
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(digit, from[i].key)]++] = from[i];
}

/* A radix sort, by those bits in which the keys differ. */
void keyed_list_sort(struct keyed_list *list)
{
    struct digit digit = {.least = UINT64_MAX, .bits = NARROWEST_DIGIT_BITS};
    uint64_t previous = 0, differing = 0;
    bool is_sorted = true;
    VEC_FOR(item, &list->all) {
        digit.least = MIN(digit.least, item->key);
        is_sorted &= previous <= item->key;
        previous = item->key;
    }
    if (is_sorted)
        return;
    VEC_FOR(item, &list->all)
        differing |= item->key - digit.least;
    while (digit.bits < WIDEST_DIGIT_BITS && list->all.count >> digit.bits > 1)
        digit.bits++;
    OWNED_MEMORY struct keyed *spare = reallocate(NULL, list->all.capacity, sizeof *spare);
    while (differing) {
        digit.shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~(((UINT64_C(1) << digit.bits) - 1) << digit.shift);
        struct keyed *from = list->all.items;
        sort_by_digit(from, list->all.count, digit, spare);
        list->all.items = spare;
        spare = from;
    }
}
