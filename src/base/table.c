#include "base/table.h"

#include "base/vec.h"

#include <string.h>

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
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    size_t i = 0;
    for (; i + sizeof hash <= size; i += sizeof hash)
        hash = (hash ^ hash >> 32 ^ word_at(key, i)) * golden_ratio;
    for (; i < size; i++)
        hash = (hash ^ hash >> 32 ^ (uint8_t)key[i]) * golden_ratio;
    return (uint32_t)((hash ^ hash >> 32) * golden_ratio >> 32);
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

static void grow_slots(struct table *table)
{
    size_t count = MAX(2 * table->slot_count, 16);
    struct table_slot *slots = allocate(count, sizeof *slots);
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
    if (2 * table->count >= table->slot_count)
        grow_slots(table);
    uint32_t hash = hash_of(key, table->key_size);
    struct table_slot *slot = probe(table, key, hash);
    if (added)
        *added = !slot->entry_number;
    if (slot->entry_number)
        return table_entry(table, slot->entry_number - 1);

    table->entries =
        vec_grow(table->entries, &table->capacity, table->count + 1, table->entry_size);
    char *entry = table_entry(table, table->count++);
    memcpy(entry, key, table->key_size);
    memset(entry + table->key_size, 0, table->entry_size - table->key_size);
    *slot = (struct table_slot){.hash = hash, .entry_number = (uint32_t)table->count};
    return entry;
}

void *table_insert_hinted(struct table *table, const void *key, uint32_t *hint, bool *added)
{
    if (*hint < table->count && are_equal(table_entry(table, *hint), key, table->key_size)) {
        if (added)
            *added = false;
        return table_entry(table, *hint);
    }
    void *entry = table_insert(table, key, added);
    *hint = table_index(table, entry);
    return entry;
}

/* UINT32_MAX if no entry has the hash. */
static uint32_t index_with_hash(const struct table *table, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct table_slot slot = table->slots[at & (table->slot_count - 1)];
        if (slot.hash == hash || !slot.entry_number)
            return slot.entry_number - 1;
    }
}

const void *table_expect(const struct table *table, struct table_forecast *forecast,
                         const void *key)
{
    if (!table->count)
        return NULL;
    size_t turn = forecast->turn++ % TABLE_FORECAST_STEP;
    uint32_t fetched = forecast->indexes[turn];
    forecast->indexes[turn] = index_with_hash(table, forecast->hashes[turn]);
    table_prefetch(table, forecast->indexes[turn], table->entry_size - forecast->unwanted_bytes);
    forecast->hashes[turn] = hash_of(key, table->key_size);
    __builtin_prefetch(&table->slots[forecast->hashes[turn] & (table->slot_count - 1)]);
    return fetched < table->count ? table_entry(table, fetched) : NULL;
}

void table_empty(struct table *table)
{
    if (table->count)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->count = 0;
}

void table_clear(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}
