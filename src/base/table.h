/* A hash table of fixed-size entries, each starting with its key, kept in insertion order.
 *
 * Keys are compared as bytes, so they must have no padding. Inserting moves the entries. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** 2^64 divided by the golden ratio: each bit of a word affects the high bits of the product. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

struct table {
    size_t key_size, entry_size;
    char *entries;
    size_t count, capacity;
    struct table_slot *slots;
    size_t slot_count;
    uint32_t prefetched[2]; /* the last keys' hashes, the latest first */
};

/** An empty table of `type`, which starts with a member called `key`. */
#define TABLE_OF(type)                                                                             \
    ((struct table){.key_size = sizeof(__typeof__(((type *)0)->key)), .entry_size = sizeof(type)})

/** The entry with this key, or NULL. */
void *table_find(const struct table *table, const void *key);
/** The entry with this key. A new one is zero after the key, and sets *added (may be NULL). */
void *table_insert(struct table *table, const void *key, bool *added)
    __attribute__((returns_nonnull));
/** A lookup in a large table misses the cache twice: for the slot, then for the entry. To hide
 * that, pass each key here at least PREFETCH_DISTANCE lookups ahead of its own. Each call starts
 * the next step for the last few keys. Returns what is probably the entry of the key before last,
 * which is in the cache by now, so that the caller can prefetch what it points to; or NULL. */
const void *table_prefetch(struct table *table, const void *key);
#define PREFETCH_DISTANCE 4
/** Frees what finds the entries. They can then only be read by index, or cleared. */
void table_freeze(struct table *table);
/** Frees the entries. The table stays usable. */
void table_clear(struct table *table);

static inline void *table_entry(const struct table *table, size_t index)
{
    return table->entries + index * table->entry_size;
}

static inline uint32_t table_index(const struct table *table, const void *entry)
{
    return (uint32_t)((size_t)((const char *)entry - table->entries) / table->entry_size);
}

#define TABLE_FOR(type, entry, table)                                                              \
    for (type *entry = (type *)(table)->entries; /* NOLINT(bugprone-macro-parentheses) */          \
         (entry) && (void *)(entry) < table_entry(table, (table)->count); (entry)++)
