#include "containers.h"

#define ARENA_BLOCK_BYTES 32768

static void *allocate_block(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

void dv_arena_init(struct arena *arena)
{
    obstack_specify_allocation(&arena->blocks, ARENA_BLOCK_BYTES, 0, allocate_block, free);
}

void dv_arena_clear(struct arena *arena)
{
    obstack_free(&arena->blocks, NULL);
}

/* The macro of glibc aligns a pointer by adding it to NULL. */
__attribute__((no_sanitize("pointer-overflow"))) static void *reserve(struct arena *arena,
                                                                      size_t size)
{
    if (size > INT32_MAX / 2) /* an obstack counts in ints */
        abort();
    return obstack_alloc(&arena->blocks, (int)size);
}

void *dv_allocate(struct arena *arena, size_t size)
{
    return memset(reserve(arena, size), 0, size);
}

void *dv_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = reserve(arena, (count ? 2 * count : 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->value || slot->key == key)
            return slot;
    }
}

void *dv_map_get(const struct map *map, uint64_t key)
{
    return map->count ? slot_for(map, key)->value : NULL;
}

void dv_map_put(struct arena *arena, struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity) {
        struct map old = *map;
        map->capacity = MAX(2 * old.capacity, 16);
        map->slots = dv_allocate(arena, map->capacity * sizeof *map->slots);
        for (size_t i = 0; i < old.capacity; i++) {
            if (old.slots[i].value)
                *slot_for(map, old.slots[i].key) = old.slots[i];
        }
    }
    struct map_slot *slot = slot_for(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

/* C++ names run to kilobytes, so this takes a word at a time. */
uint64_t dv_hash(uint64_t hash, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t word = 0;
    hash = mix(hash, size);
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return mix(hash, word);
}

void dv_ranges_add(struct arena *arena, range_index *index, uint64_t start, uint64_t end,
                   void *value)
{
    PUSH(arena, index, (struct range_entry){start, end, value, index->count});
}

/* Searches go backward, so the first to arrive is put last. */
static int by_start(const void *left, const void *right)
{
    const struct range_entry *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->reach, a->reach);
}

void dv_ranges_sort(range_index *index)
{
    SORT(index, by_start);
    uint64_t reach = 0;
    VEC_FOR(entry, index)
        entry->reach = reach = MAX(reach, entry->end);
}

size_t dv_ranges_up_to(const range_index *index, uint64_t address)
{
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *dv_ranges_find(const range_index *index, uint64_t address)
{
    for (size_t i = dv_ranges_up_to(index, address); i-- && index->items[i].reach > address;) {
        if (index->items[i].end > address)
            return index->items[i].value;
    }
    return NULL;
}
