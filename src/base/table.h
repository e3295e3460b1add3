/* A hash table of fixed-size entries, each starting with its key, kept in insertion order.
 *
 * Keys are compared as bytes, so they must have no padding. Inserting moves the entries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
    size_t key_size, entry_size;
    char *entries;
    size_t count, capacity;
    struct table_slot *slots;
    size_t slot_count;
};

/** An empty table of `type`, which starts with a member called `key`. */
#define TABLE_OF(type)                                                                             \
    ((struct table){.key_size = sizeof(__typeof__(((type *)0)->key)), .entry_size = sizeof(type)})

/** The entry with this key, or NULL. */
void *table_find(const struct table *table, const void *key);
/** The entry with this key. A new one is zero after the key, and sets *added (may be NULL). */
void *table_insert(struct table *table, const void *key, bool *added)
    __attribute__((returns_nonnull));
/** As table_insert, but first tries entry number *hint, which it sets to the entry's index. */
void *table_insert_hinted(struct table *table, const void *key, uint32_t *hint, bool *added)
    __attribute__((returns_nonnull));
/** Drops the entries, but keeps their memory for the next ones. */
void table_empty(struct table *table);
/** Frees the entries. The table stays usable. */
void table_clear(struct table *table);

static inline void *table_entry(const struct table *table, size_t index)
{
    return table->entries + index * table->entry_size;
}

#define TABLE_FORECAST_STEP 6

/** Keys that are about to be looked up. A lookup in a large table waits for memory twice; with a
 *  forecast, the waits of many lookups overlap. Zero is an empty one. */
struct table_forecast {
    uint32_t hashes[TABLE_FORECAST_STEP], indexes[TABLE_FORECAST_STEP];
    size_t turn;
    size_t unwanted_bytes; /* at the end of an entry */
};

/** Starts to fetch the key's slot, and the entry of the key from TABLE_FORECAST_STEP calls ago.
 *  Returns what is probably the entry of the key from twice as long ago, or NULL. */
const void *table_expect(const struct table *table, struct table_forecast *forecast,
                         const void *key);

/** Starts to fetch the first `size` bytes of the entry, if there is one at the index. gcc sees no
 * effect in that, and drops a call that it has not inlined. */
__attribute__((always_inline)) static inline void table_prefetch(const struct table *table,
                                                                 size_t index, size_t size)
{
    const size_t line_bytes = 64;
    if (index >= table->count)
        return;
    const char *entry = table_entry(table, index);
    for (size_t at = 0; at < size; at += line_bytes)
        __builtin_prefetch(entry + at);
    __builtin_prefetch(entry + size - 1);
}

static inline uint32_t table_index(const struct table *table, const void *entry)
{
    return (uint32_t)((size_t)((const char *)entry - table->entries) / table->entry_size);
}

#define TABLE_FOR(type, entry, table)                                                              \
    for (type *entry = (type *)(table)->entries; /* NOLINT(bugprone-macro-parentheses) */          \
         (entry) && (void *)(entry) < table_entry(table, (table)->count); (entry)++)
