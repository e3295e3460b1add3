#include "base/table.h"

#include "base/vec.h"

#include <string.h>

#define FEWEST_SLOTS ((size_t)16)
#define LARGE_SLOT_COUNT ((size_t)1 << 20)
/* A smaller table stays in the cache by itself. */
#define FEWEST_PREFETCHED 1024

struct table_slot {
    uint32_t hash;
    uint32_t entry_number; /* index + 1; 0 marks an empty slot */
};

/* Keys are read a word at a time, as they were written. Wider loads, such as memcmp's, wait for
 * those stores to reach the cache, and so for every miss before them. */
static inline uint64_t word_at(const char *key, size_t offset)
{
    uint64_t word;
    memcpy(&word, key + offset, sizeof word);
    return word;
}

static inline uint32_t hash_bytes(const char *key, size_t size)
{
    uint64_t hash = 0;
    size_t i = 0;
    for (; i + sizeof hash <= size; i += sizeof hash)
        hash = (hash ^ hash >> 32 ^ word_at(key, i)) * HASH_MULTIPLIER;
    for (; i < size; i++)
        hash = (hash ^ hash >> 32 ^ (uint8_t)key[i]) * HASH_MULTIPLIER;
    return (uint32_t)((hash ^ hash >> 32) * HASH_MULTIPLIER >> 32);
}

static inline bool bytes_equal(const char *a, const char *b, size_t size)
{
    uint64_t difference = 0;
    size_t i = 0;
    for (; i + sizeof difference <= size; i += sizeof difference)
        difference |= word_at(a, i) ^ word_at(b, i);
    for (; i < size; i++)
        difference |= a[i] != b[i];
    return !difference;
}

/* Most keys are two words, for which the loops then unroll. */
#define USUAL_KEY_BYTES 16

static inline uint32_t hash_of(const char *key, size_t size)
{
    return size == USUAL_KEY_BYTES ? hash_bytes(key, USUAL_KEY_BYTES) : hash_bytes(key, size);
}

static inline bool are_equal(const char *a, const char *b, size_t size)
{
    return size == USUAL_KEY_BYTES ? bytes_equal(a, b, USUAL_KEY_BYTES) : bytes_equal(a, b, size);
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
    size_t mask = table->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct table_slot *slot = &table->slots[at];
        if (!slot->entry_number)
            return slot;
        if (slot->hash == hash &&
            are_equal(table_entry(table, slot->entry_number - 1), key, table->key_size))
            return slot;
    }
}

/* A large table trades some speed for memory. */
static inline bool is_crowded(const struct table *table)
{
    size_t quarters = table->slot_count < LARGE_SLOT_COUNT ? 2 : 3;
    return 4 * table->count >= quarters * table->slot_count;
}

static void grow_slots(struct table *table)
{
    size_t count = MAX(2 * table->slot_count, FEWEST_SLOTS);
    /* A fresh page that is read before it is written faults twice. */
    struct table_slot *slots =
        memset(reallocate(NULL, count, sizeof *slots), 0, count * sizeof *slots);
    for (size_t i = 0; i < table->slot_count; i++) {
        if (!table->slots[i].entry_number)
            continue;
        size_t at = table->slots[i].hash & (count - 1);
        while (slots[at].entry_number)
            at = (at + 1) & (count - 1);
        slots[at] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

void *table_find(const struct table *table, const void *key)
{
    if (!table->count)
        return NULL;
    const struct table_slot *slot = probe(table, key, hash_of(key, table->key_size));
    return slot->entry_number ? table_entry(table, slot->entry_number - 1) : NULL;
}

void *table_insert(struct table *table, const void *key, bool *added)
{
    uint32_t hash = hash_of(key, table->key_size);
    if (is_crowded(table))
        grow_slots(table);
    struct table_slot *slot = probe(table, key, hash);
    if (added)
        *added = !slot->entry_number;
    if (!slot->entry_number) {
        table->entries =
            vec_grow(table->entries, &table->capacity, table->count + 1, table->entry_size);
        char *entry = table_entry(table, table->count++);
        memcpy(entry, key, table->key_size);
        memset(entry + table->key_size, 0, table->entry_size - table->key_size);
        *slot = (struct table_slot){.hash = hash, .entry_number = (uint32_t)table->count};
    }
    return table_entry(table, slot->entry_number - 1);
}

/* The first entry with the hash, or NULL. It reads no entry. */
static const char *probable_entry(const struct table *table, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct table_slot slot = table->slots[at & (table->slot_count - 1)];
        if (!slot.entry_number)
            return NULL;
        if (slot.hash == hash)
            return table_entry(table, slot.entry_number - 1);
    }
}

const void *table_prefetch(struct table *table, const void *key)
{
    if (table->count < FEWEST_PREFETCHED)
        return NULL;
    uint32_t hash = hash_of(key, table->key_size);
    __builtin_prefetch(&table->slots[hash & (table->slot_count - 1)]);
    const char *last = probable_entry(table, table->prefetched[0]);
    for (size_t at = 0; last && at < table->entry_size; at += CACHE_LINE_BYTES)
        __builtin_prefetch(last + at);
    if (last)
        __builtin_prefetch(last + table->entry_size - 1);
    const char *before_last = probable_entry(table, table->prefetched[1]);
    table->prefetched[1] = table->prefetched[0];
    table->prefetched[0] = hash;
    return before_last;
}

void table_freeze(struct table *table)
{
    free(TAKE(table->slots));
}

void table_clear(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}
