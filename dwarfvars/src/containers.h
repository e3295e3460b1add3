/* The arena, vectors, hash maps and range indexes that the library is built from. */
#pragma once

#include <obstack.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/** Everything in an arena is released at once. */
struct arena {
    struct obstack blocks;
};

void dv_arena_init(struct arena *arena);
void dv_arena_clear(struct arena *arena);
/** Zeroed. */
void *dv_allocate(struct arena *arena, size_t size);
#define NEW(arena, type) ((type *)dv_allocate(arena, sizeof(type)))

/** Lives in an arena; zero is empty. Growing leaves the old items where they were. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
    }

/** Room for one more item. The capacity is the count rounded up to a power of two. */
void *dv_grow(struct arena *arena, void *items, size_t count, size_t item_size);
#define ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))
#define PUSH(arena, vec, ...)                                                                      \
    ((vec)->items = dv_grow(arena, (vec)->items, (vec)->count, ITEM_SIZE(vec)),                    \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)
#define VEC_FOR(item, vec)                                                                         \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)
/** NULL past the end. */
#define ITEM_AT(vec, index) ((index) < (vec)->count ? &(vec)->items[index] : NULL)
#define POINTER_AT(vec, index) ((index) < (vec)->count ? (vec)->items[index] : NULL)
#define SORT(vec, compare)                                                                         \
    ((vec)->count ? qsort((vec)->items, (vec)->count, ITEM_SIZE(vec), compare) : (void)0)

/** From numbers to pointers other than NULL. Lives in an arena; zero is empty. */
struct map {
    struct map_slot {
        uint64_t key;
        void *value;
    } * slots;
    size_t count, capacity;
};

void *dv_map_get(const struct map *map, uint64_t key);
void dv_map_put(struct arena *arena, struct map *map, uint64_t key, void *value);

#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t dv_hash(uint64_t hash, const void *bytes, size_t size);

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? dv_hash(hash, text, strlen(text)) : hash;
}

/** Ranges that may overlap. Add them all, sort, then search. */
struct range_entry {
    uint64_t start, end;
    void *value;
    uint64_t reach; /* the highest end up to here; until sorted, the order of arrival */
};
typedef VEC(struct range_entry) range_index;

void dv_ranges_add(struct arena *arena, range_index *index, uint64_t start, uint64_t end,
                   void *value);
void dv_ranges_sort(range_index *index);
/** How many entries start at or before the address. */
size_t dv_ranges_up_to(const range_index *index, uint64_t address);
/** Of the ranges that hold the address, the one that starts last, then the first added. */
void *dv_ranges_find(const range_index *index, uint64_t address);
