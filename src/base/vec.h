/* A typed, growable array. Zero-initialised, it is empty. Growth moves the items. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }
/** Guards a VEC variable. */
#define OWNED_VEC OWNED_MEMORY

__attribute__((returns_nonnull)) static inline void *vec_grow(void *items, size_t *capacity,
                                                              size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(MAX(wanted, 2 * *capacity), 4);
    return reallocate(items, *capacity, item_size);
}

void vec_shift(void *items, size_t from, size_t to, size_t count, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

/* For items that start with a uint64_t key. The searches need the keys to ascend. */
int array_compare_keys(const void *left, const void *right);
/** For disjoint ranges, whose key is followed by their uint64_t end: the one that holds `place`, or
 *  NULL. */
const void *array_range_at(const void *items, size_t count, size_t item_size, uint64_t place);
/** How many items have a key <= `key`. */
static inline size_t array_count_up_to(const void *items, size_t count, size_t item_size,
                                       uint64_t key)
{
    if (!count)
        return 0;
    /* Sampled addresses are unpredictable, so no branch depends on the key. */
    const char *bytes = items;
    size_t low = 0;
    for (; count > 1; count -= count / 2) {
        size_t middle = low + count / 2;
        low = *(const uint64_t *)(bytes + middle * item_size) <= key ? middle : low;
    }
    return low + (*(const uint64_t *)(bytes + low * item_size) <= key);
}

#define vec_item_size(v) sizeof(__typeof__((v)->items[0]))
#define vec_reserve(v, wanted)                                                                     \
    ((v)->items = vec_grow((v)->items, &(v)->capacity, (wanted), vec_item_size(v)))
/** The item must not be computed by something that changes the array. */
#define vec_push(v, ...) (vec_reserve(v, (v)->count + 1), (v)->items[(v)->count++] = (__VA_ARGS__))
#define vec_pop(v) ((v)->items[--(v)->count])
#define vec_last(v) (&(v)->items[(v)->count - 1])
#define vec_insert(v, at, ...)                                                                     \
    (vec_reserve(v, (v)->count + 1),                                                               \
     vec_shift((v)->items, (at), (at) + 1, (v)->count - (at), vec_item_size(v)), (v)->count++,     \
     (v)->items[at] = (__VA_ARGS__))
#define vec_remove(v, at, n)                                                                       \
    (vec_shift((v)->items, (at) + (n), (at), (v)->count - (at) - (n), vec_item_size(v)),           \
     (v)->count -= (n))
#define vec_copy(to, from)                                                                         \
    ((to)->items = duplicate((from)->items, (from)->count * vec_item_size(from)),                  \
     (to)->capacity = (to)->count = (from)->count)
#define vec_sort(v, compare) array_sort((v)->items, (v)->count, vec_item_size(v), compare)
#define vec_sort_by_key(v) vec_sort(v, array_compare_keys)
#define vec_range_at(v, place) array_range_at((v)->items, (v)->count, vec_item_size(v), place)
#define vec_count_up_to(v, key) array_count_up_to((v)->items, (v)->count, vec_item_size(v), key)
#define vec_count_below(v, key) ((key) ? vec_count_up_to(v, (key)-1) : 0)
#define vec_clear(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/** Loops with `item` pointing at each item. The array must not grow meanwhile. */
#define VEC_FOR(item, v)                                                                           \
    for (__typeof__(*(v)->items) *item = (v)->items; /* NOLINT(bugprone-macro-parentheses) */      \
         (item) && (item) < (v)->items + (v)->count; (item)++)
