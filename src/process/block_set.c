#include "process/block_set.h"

#include "base/memory.h"

#include <string.h>

#define SCALE_COUNT 10
#define FINEST_CELL_BITS 9
#define BITS_PER_SCALE 4
#define CELLS_PER_GROUP 32
#define RECENT_GROUPS 1024
#define FEWEST_WORTH_A_SWEEP 1024

struct block_cell {
    uint32_t users;
    uint16_t count, capacity;
    struct live_block blocks[];
};

/** Neighbouring cells of one scale. */
struct group {
    uint64_t key;
    struct block_cell *cells[CELLS_PER_GROUP];
};

struct block_set {
    size_t users;
    struct table groups;
    size_t count_after_sweep;
    unsigned scales_used;           /* a bit for each */
    uint32_t recent[RECENT_GROUPS]; /* guesses at the index of a group, by its key */
};

static unsigned cell_bits(unsigned scale)
{
    return FINEST_CELL_BITS + scale * BITS_PER_SCALE;
}

static uint64_t group_key(unsigned scale, uint64_t cell_number)
{
    return (uint64_t)scale << 56 | cell_number / CELLS_PER_GROUP;
}

static void cell_release(struct block_cell *cell)
{
    if (!cell || --cell->users)
        return;
    for (unsigned i = 0; i < cell->count; i++)
        cell->blocks[i].stack->users--;
    free(cell);
}

static struct block_set *block_set_new(void)
{
    struct block_set *set = NEW(struct block_set);
    set->users = 1;
    set->groups = TABLE_OF(struct group);
    return set;
}

void block_set_free(struct block_set *set)
{
    if (!set || --set->users)
        return;
    TABLE_FOR(struct group, group, &set->groups) {
        for (unsigned i = 0; i < CELLS_PER_GROUP; i++)
            cell_release(group->cells[i]);
    }
    table_clear(&set->groups);
    free(set);
}

struct block_set *block_set_copy(struct block_set *set)
{
    if (set)
        set->users++;
    return set;
}

/* Makes a set with one user, and without the cells that have emptied. */
static struct block_set *rebuild(struct block_set *old)
{
    struct block_set *set = block_set_new();
    if (!old)
        return set;
    TABLE_FOR(struct group, group, &old->groups) {
        struct group *kept = NULL;
        for (unsigned i = 0; i < CELLS_PER_GROUP; i++) {
            if (!group->cells[i] || !group->cells[i]->count)
                continue;
            kept = kept ? kept : table_insert(&set->groups, &group->key, NULL);
            kept->cells[i] = group->cells[i];
            kept->cells[i]->users++;
        }
    }
    set->scales_used = old->scales_used;
    set->count_after_sweep = set->groups.count;
    block_set_free(old);
    return set;
}

static inline struct block_set *set_for_writing(struct block_set **owner)
{
    struct block_set *set = *owner;
    if (!set || set->users > 1 ||
        set->groups.count > 2 * set->count_after_sweep + FEWEST_WORTH_A_SWEEP)
        set = *owner = rebuild(set);
    return set;
}

static inline struct block_cell **cell_place(struct block_set *set, unsigned scale,
                                             uint64_t address, bool creates)
{
    uint64_t number = address >> cell_bits(scale), key = group_key(scale, number);
    uint32_t *recent = &set->recent[(key + (uint64_t)scale * 97) % RECENT_GROUPS];
    struct group *groups = (struct group *)set->groups.entries;
    if (*recent < set->groups.count && groups[*recent].key == key)
        return &groups[*recent].cells[number % CELLS_PER_GROUP];
    struct group *group =
        creates ? table_insert(&set->groups, &key, NULL) : table_find(&set->groups, &key);
    if (!group)
        return NULL;
    *recent = (uint32_t)(group - (struct group *)set->groups.entries);
    return &group->cells[number % CELLS_PER_GROUP];
}

/* Replaces the cell with one that has a single user. */
static struct block_cell *cell_resize(struct block_cell **place, unsigned capacity)
{
    struct block_cell *old = *place;
    bool is_shared = old && old->users > 1;
    struct block_cell *cell =
        reallocate(is_shared ? NULL : old, 1, sizeof *cell + capacity * sizeof cell->blocks[0]);
    if (!old) {
        cell->count = 0;
    } else if (is_shared) {
        memcpy(cell, old, sizeof *cell + old->count * sizeof cell->blocks[0]);
        for (unsigned i = 0; i < cell->count; i++)
            cell->blocks[i].stack->users++;
        old->users--;
    }
    cell->users = 1;
    cell->capacity = (uint16_t)capacity;
    return *place = cell;
}

/* The count if there is none. */
static inline unsigned index_of(const struct block_cell *cell, uint64_t start, uint64_t max_size)
{
    unsigned index = 0;
    while (index < cell->count &&
           (cell->blocks[index].start != start || cell->blocks[index].size > max_size))
        index++;
    return index;
}

static inline void add(struct block_set **owner, const struct live_block *block,
                       uint64_t largest_replaced)
{
    struct block_set *set = set_for_writing(owner);
    unsigned scale = 0;
    while (scale + 1 < SCALE_COUNT && block->size > UINT64_C(1) << cell_bits(scale))
        scale++;
    set->scales_used |= 1U << scale;
    struct block_cell **place = cell_place(set, scale, block->start, true), *cell = *place;
    unsigned count = cell ? cell->count : 0;
    if (!cell || cell->users > 1 || count == cell->capacity)
        cell = cell_resize(place, MIN(count + count / 2 + 2, UINT16_MAX));
    unsigned index = MIN(index_of(cell, block->start, largest_replaced), cell->capacity - 1U);
    if (index < count)
        cell->blocks[index].stack->users--;
    else
        cell->count++;
    cell->blocks[index] = *block;
    block->stack->users++;
}

void block_set_add(struct block_set **owner, const struct live_block *block)
{
    add(owner, block, UINT64_MAX);
}

void block_set_add_nested(struct block_set **owner, const struct live_block *block)
{
    add(owner, block, block->size);
}

bool block_set_take(struct block_set **owner, uint64_t start, struct live_block *block)
{
    struct block_set *set = set_for_writing(owner);
    for (unsigned left = set->scales_used; left; left &= left - 1) {
        struct block_cell **place = cell_place(set, (unsigned)__builtin_ctz(left), start, false);
        struct block_cell *cell = place ? *place : NULL;
        unsigned index = cell ? index_of(cell, start, UINT64_MAX) : 0;
        if (!cell || index == cell->count)
            continue;
        if (cell->users > 1)
            cell = cell_resize(place, cell->count);
        *block = cell->blocks[index];
        cell->blocks[index] = cell->blocks[--cell->count];
        return true;
    }
    return false;
}

static void remove_from_cell(struct block_cell **place, uint64_t start, uint64_t size)
{
    for (unsigned i = place && *place ? (*place)->count : 0; i-- > 0;) {
        struct block_cell *cell = *place;
        uint64_t offset = cell->blocks[i].start - start;
        if (offset >= size || cell->blocks[i].size > size - offset)
            continue;
        if (cell->users > 1)
            cell = cell_resize(place, cell->count);
        cell->blocks[i].stack->users--;
        cell->blocks[i] = cell->blocks[--cell->count];
    }
}

void block_set_remove_within(struct block_set **owner, uint64_t start, uint64_t size)
{
    struct block_set *set = set_for_writing(owner);
    /* A vast mapping has more cells than the set. */
    if ((size >> FINEST_CELL_BITS) / CELLS_PER_GROUP > set->groups.count) {
        TABLE_FOR(struct group, group, &set->groups) {
            for (unsigned i = 0; i < CELLS_PER_GROUP; i++)
                remove_from_cell(&group->cells[i], start, size);
        }
        return;
    }
    for (unsigned left = set->scales_used; left; left &= left - 1) {
        unsigned scale = (unsigned)__builtin_ctz(left), bits = cell_bits(scale);
        for (uint64_t number = start >> bits; size && number <= (start + size - 1) >> bits;
             number++)
            remove_from_cell(cell_place(set, scale, number << bits, false), start, size);
    }
}

static const struct live_block *find_in_cell(const struct block_set *set, unsigned scale,
                                             uint64_t number, uint64_t address,
                                             const struct live_block *best)
{
    uint64_t key = group_key(scale, number);
    const struct group *group = table_find(&set->groups, &key);
    const struct block_cell *cell = group ? group->cells[number % CELLS_PER_GROUP] : NULL;
    for (unsigned i = 0; cell && i < cell->count; i++) {
        const struct live_block *block = &cell->blocks[i];
        if (address - block->start < block->size && (!best || block->id > best->id))
            best = block;
    }
    return best;
}

const struct live_block *block_set_find(const struct block_set *set, uint64_t address)
{
    const struct live_block *best = NULL;
    for (unsigned left = set ? set->scales_used : 0; left; left &= left - 1) {
        unsigned scale = (unsigned)__builtin_ctz(left);
        uint64_t number = address >> cell_bits(scale);
        best = find_in_cell(set, scale, number, address, best);
        best = find_in_cell(set, scale, number - 1, address, best);
    }
    return best;
}
