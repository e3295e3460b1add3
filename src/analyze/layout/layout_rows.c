#include "analyze/layout/layout_rows.h"

#include "base/text.h"

#include <limits.h>

struct place_heat {
    struct place_heat_key {
        const char *member;
        uint64_t offset; /* with every index taken as 0 */
    } key;
    unsigned width; /* of the widest access */
    struct heat heat;
};

struct table layout_heat_by_place_make(void)
{
    return TABLE_OF(struct place_heat);
}

static void heat_add(struct heat *sum, struct heat part)
{
    amount_add(&sum->amount, part.amount);
    sum->loads += part.loads;
    sum->stores += part.stores;
}

void layout_add_heat(struct layout *layout, const struct resolved_sample *resolved,
                     const struct type_place *place)
{
    const struct access *access = &resolved->sample->access;
    struct heat heat = {{1, resolved->cost, resolved->number},
                        (access->op & OP_LOAD) != 0,
                        (access->op & OP_STORE) != 0};
    struct place_heat *place_heat =
        table_insert(&layout->heat_by_place,
                     &(struct place_heat_key){place->member, place->in_shape.offset}, NULL);
    place_heat->width = MAX(place_heat->width, access->width);
    heat_add(&place_heat->heat, heat);
    heat_add(&layout->heat, heat);
}

/* A flexible array has no size, and holds its first element. */
static bool holds(const struct shape_slot *slot, uint64_t offset)
{
    return offset >= slot->offset &&
           (offset - slot->offset < slot->size || (slot->is_array && !slot->size));
}

static bool is_row_of(const struct shape_slot *slot, const struct place_heat *place_heat)
{
    if (slot_is_unused(slot))
        return text_ends_with(place_heat->key.member, "(padding)") &&
               holds(slot, place_heat->key.offset);
    /* An access to a bit-field may start in the bytes before it. */
    return slot->path == place_heat->key.member &&
           (slot->bit_size || holds(slot, place_heat->key.offset));
}

/* The new row goes after the rows that it overlaps, inside the last one that holds them all. */
static struct layout_row *add_overlap(struct layout *layout, const struct place_heat *place_heat)
{
    struct shape_slot overlap = {SLOT_OVERLAP, place_heat->key.member,
                                 .offset = place_heat->key.offset, .size = place_heat->width,
                                 .is_named = true};
    size_t position = 0;
    for (; position < layout->rows.count; position++) {
        const struct shape_slot *slot = &layout->rows.items[position].slot;
        if (slot->depth < overlap.depth ||
            (slot->depth == overlap.depth && slot->offset > overlap.offset))
            break;
        if (slot->depth == overlap.depth && !slot->is_alternative &&
            (slot->is_aggregate || slot->is_array) && holds(slot, overlap.offset))
            overlap.depth++;
    }
    vec_insert(&layout->rows, position, (struct layout_row){.slot = overlap});
    return &layout->rows.items[position];
}

static struct layout_row *row_of(struct layout *layout, const struct place_heat *place_heat)
{
    VEC_FOR(row, &layout->rows) {
        if (is_row_of(&row->slot, place_heat))
            return row;
    }
    return add_overlap(layout, place_heat);
}

static void add_up(struct layout *layout)
{
    struct layout_row *rows = layout->rows.items;
    for (size_t i = 0; i < layout->rows.count; i++) {
        rows[i].total = rows[i].own;
        for (size_t j = i + 1; j < layout->rows.count && rows[j].slot.depth > rows[i].slot.depth;
             j++)
            heat_add(&rows[i].total, rows[j].own);
    }
}

static bool is_used(const struct layout *layout, const struct shape_slot *slot)
{
    VEC_FOR(user, &layout->users.all) {
        if (type_user_touches(user, slot->offset, MAX(slot->size, slot->is_array)))
            return !slot_is_unused(slot);
    }
    return false;
}

void layout_make_rows(struct layout *layout)
{
    /* The bytes that were used do not single out a bit-field, or a part of a union or an array. */
    unsigned deepest_known = UINT_MAX;
    VEC_FOR(slot, &layout->type->shape.slots) {
        bool is_known = slot->depth <= deepest_known && !slot->is_alternative;
        if (slot->depth <= deepest_known)
            deepest_known = slot->is_array || slot->is_alternative ? slot->depth : UINT_MAX;
        vec_push(&layout->rows, (struct layout_row){*slot, .is_used = is_known && !slot->bit_size &&
                                                                      is_used(layout, slot)});
    }
    TABLE_FOR(struct place_heat, place_heat, &layout->heat_by_place)
        heat_add(&row_of(layout, place_heat)->own, place_heat->heat);
    add_up(layout);
}
