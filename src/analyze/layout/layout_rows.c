#include "analyze/layout/layout_rows.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>

struct place_heat {
    struct place_heat_key {
        const char *member;
        uint64_t offset; /* with every index taken as 0 */
        uint64_t width;
    } key;
    const struct known_type *counted_in;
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
    sum->straddling_cost += part.straddling_cost;
}

static bool straddles_lines(const struct access *access)
{
    return access->method != ADDRESS_UNKNOWN &&
           access->address % CACHE_LINE_BYTES + access->width > CACHE_LINE_BYTES;
}

void layout_add_heat(struct layout *layout, const struct resolved_sample *resolved,
                     const struct type_place *place, const struct known_type *counted_in)
{
    const struct access *access = &resolved->sample->access;
    struct heat heat = {{1, resolved->cost, resolved->number},
                        (access->op & OP_LOAD) != 0,
                        (access->op & OP_STORE) != 0,
                        straddles_lines(access) ? resolved->cost : 0};
    struct place_heat *place_heat = table_insert(
        &layout->heat_by_place,
        &(struct place_heat_key){place->member, place->in_shape.offset, access->width}, NULL);
    place_heat->counted_in = counted_in;
    heat_add(&place_heat->heat, heat);
    heat_add(&layout->total, heat);
    if (!counted_in)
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

/* As `u.i|f` names `u.i` and `u.f`. */
static bool is_alternative_in(const struct shape_slot *slot, const char *member)
{
    const char *bar = strchr(member, '|');
    if (!bar || slot->kind != SLOT_MEMBER)
        return false;
    const char *dot = memrchr(member, '.', (size_t)(bar - member));
    size_t shared = dot ? (size_t)(dot + 1 - member) : 0;
    if (strncmp(slot->path, member, shared) != 0)
        return false;
    const char *name = slot->path + shared;
    for (const char *at = member + shared; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (length == strlen(name) && strncmp(at, name, length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* Just after the last member that it names, as deep as the row that parts them. 0 if it names none.
 */
static size_t place_by_name(const struct layout *layout, struct shape_slot *overlap)
{
    const struct layout_row *rows = layout->rows.items;
    size_t end = 0;
    unsigned depth = UINT_MAX;
    for (size_t i = 0; i < layout->rows.count; i++) {
        bool is_named = is_alternative_in(&rows[i].slot, overlap->path);
        if (end || is_named)
            depth = MIN(depth, rows[i].slot.depth);
        if (is_named) {
            end = i + 1;
            overlap->depth = depth;
        }
    }
    while (end && end < layout->rows.count && rows[end].slot.depth > overlap->depth)
        end++;
    return end;
}

/* After the rows that it overlaps, inside the last one that holds them all. */
static size_t place_by_offset(const struct layout *layout, struct shape_slot *overlap)
{
    size_t position = 0;
    for (; position < layout->rows.count; position++) {
        const struct shape_slot *slot = &layout->rows.items[position].slot;
        if (slot->depth < overlap->depth ||
            (slot->depth == overlap->depth && slot->offset > overlap->offset))
            break;
        if (slot->depth == overlap->depth && !slot->is_alternative &&
            (slot->is_aggregate || slot->is_array) && holds(slot, overlap->offset))
            overlap->depth++;
    }
    return position;
}

static struct layout_row *add_overlap(struct layout *layout, const struct place_heat *place_heat)
{
    struct shape_slot overlap = {SLOT_OVERLAP, place_heat->key.member,
                                 .offset = place_heat->key.offset, .size = place_heat->key.width,
                                 .is_named = true};
    size_t position = place_by_name(layout, &overlap);
    if (!position)
        position = place_by_offset(layout, &overlap);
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

/* Which of a union's members or of a word's bit-fields the code means, its bytes do not tell. */
static void mark_reached_rows(struct layout *layout, const struct place_heat *place_heat)
{
    const struct place_heat_key *access = &place_heat->key;
    unsigned union_depth = UINT_MAX;
    VEC_FOR(row, &layout->rows) {
        const struct shape_slot *slot = &row->slot;
        if (slot->depth <= union_depth)
            union_depth = slot->is_alternative ? slot->depth : UINT_MAX;
        bool is_spanned = slot->kind == SLOT_MEMBER && union_depth == UINT_MAX && !slot->bit_size &&
                          slot->offset > access->offset &&
                          slot->offset - access->offset < access->width;
        if (is_spanned || is_alternative_in(slot, access->member))
            row->accessed_with = access->member;
    }
}

/* Marks the innermost of the row's parents that has room for the type, or else the row. */
static void mark_holding_row(struct layout *layout, size_t index, const struct known_type *type)
{
    struct layout_row *rows = layout->rows.items, *holding = &rows[index];
    while (index--) {
        if (rows[index].slot.depth >= holding->slot.depth)
            continue;
        holding = &rows[index];
        if (holding->slot.size >= type->shape.size)
            break;
    }
    holding->counted_in = type;
}

static void add_to_row(struct layout *layout, const struct place_heat *place_heat)
{
    struct layout_row *row = row_of(layout, place_heat);
    heat_add(&row->total, place_heat->heat);
    if (place_heat->counted_in) {
        mark_holding_row(layout, (size_t)(row - layout->rows.items), place_heat->counted_in);
        return;
    }
    heat_add(&row->own, place_heat->heat);
    row->access_size = (unsigned)place_heat->key.width;
    if (row->slot.kind == SLOT_OVERLAP)
        row->slot.size = MAX(row->slot.size, place_heat->key.width);
    mark_reached_rows(layout, place_heat);
}

static void add_deeper_rows(struct layout *layout)
{
    struct layout_row *rows = layout->rows.items;
    for (size_t i = 0; i < layout->rows.count; i++) {
        for (size_t j = i + 1; j < layout->rows.count && rows[j].slot.depth > rows[i].slot.depth;
             j++)
            heat_add(&rows[i].total, rows[j].total);
    }
}

static int by_rising_cost(const void *left, const void *right)
{
    const struct place_heat *a = *(struct place_heat *const *)left;
    const struct place_heat *b = *(struct place_heat *const *)right;
    int order = COMPARE(a->heat.amount.cost, b->heat.amount.cost);
    return order ? order : COMPARE(a, b);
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
    /* So that the costliest has the last word on each row. */
    OWNED_VEC VEC(struct place_heat *) places = {0};
    TABLE_FOR(struct place_heat, place_heat, &layout->heat_by_place)
        vec_push(&places, place_heat);
    vec_sort(&places, by_rising_cost);
    VEC_FOR(place_heat, &places)
        add_to_row(layout, *place_heat);
    add_deeper_rows(layout);
}
