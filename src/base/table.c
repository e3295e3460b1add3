#include "base/table.h"

#include "base/vec.h"

#include <string.h>
#include <xxhash.h>

struct table_slot {
    uint32_t hash;
    uint32_t entry_number; /* index + 1; 0 marks an empty slot */
};

/* The slot that holds the key, or the empty one where it belongs. */
static struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
    size_t mask = table->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct table_slot *slot = &table->slots[at];
        if (!slot->entry_number)
            return slot;
        if (slot->hash == hash &&
            memcmp(table_entry(table, slot->entry_number - 1), key, table->key_size) == 0)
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
    const struct table_slot *slot = probe(table, key, (uint32_t)XXH3_64bits(key, table->key_size));
    return slot->entry_number ? table_entry(table, slot->entry_number - 1) : NULL;
}

void *table_insert(struct table *table, const void *key, bool *added)
{
    if (2 * table->count >= table->slot_count)
        grow_slots(table);
    uint32_t hash = (uint32_t)XXH3_64bits(key, table->key_size);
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

void table_clear(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}
