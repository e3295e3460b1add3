#include "analyze/type_shape.h"

#include "analyze/name_match.h"
#include "base/text.h"
#include "resolve/user_code.h"

#include <inttypes.h>
#include <string.h>

/* Beyond these, members are listed but not opened. Broken DWARF can nest without end. */
#define MAX_DEPTH 16
#define MAX_SLOTS 8192
#define VTABLE_POINTER "_vptr"

struct copier {
    struct dwarfvars *vars;
    struct names *names;
    struct type_shape *shape;
    bool has_vtable;
};

/** A type whose members are being listed. */
struct container {
    const struct dwarfvars_type *type;
    const char *path;
    uint64_t offset, size;
    unsigned depth;
    bool is_variant; /* its gaps hold the discriminant */
};

const char *type_shape_identity(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                struct names *names)
{
    bool is_anonymous = text_ends_with(type->plain->name, "(anonymous)");
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "%s %" PRIu64,
                  name_without_keyword(is_anonymous ? type->name : type->plain->name), type->size);
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(vars, type, i)); i++) {
        /* Of a class that a unit only declares, it knows no more than the place. */
        bool is_scalar = !type_is_aggregate(member->type);
        buffer_printf(&text, " %s %" PRIu64 " %u %d",
                      member->name && !member->is_base_class ? member->name : "", member->offset,
                      member->bit_size, is_scalar ? (int)member->type->kind : -1);
    }
    return names_intern(names, buffer_text(&text));
}

/* Rust's tuples and slices are the language's own. */
static bool has_library_name(const char *name)
{
    static const char *const prefixes[] = {
        "std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::", "pthread_", "malloc_", "_IO_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name_without_keyword(name), prefixes[i]))
            return true;
    }
    return *name == '&' || (*name == '(' && text_ends_with(name, ")") && strchr(name, ','));
}

bool type_is_from_library(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    return has_library_name(type->plain->name) || has_library_name(type_display_name(type)) ||
           source_is_installed(dwarfvars_type_file(vars, type));
}

static const struct dwarfvars_type *unwrapped(struct dwarfvars *vars,
                                              const struct dwarfvars_type *type)
{
    const struct dwarfvars_type *content = NULL;
    for (unsigned i = 0; i < MAX_DEPTH && (content = dwarfvars_type_content(vars, type)); i++)
        type = content;
    return type;
}

/* A class without data still has a size of 1. */
static bool is_empty(struct dwarfvars *vars, const struct dwarfvars_type *type, unsigned depth)
{
    if (type->kind != DWARFVARS_STRUCT || type->size != 1 || depth == MAX_DEPTH)
        return false;
    const struct dwarfvars_member *first = dwarfvars_type_member(vars, type, 0);
    return !first || (first->is_base_class && !dwarfvars_type_member(vars, type, 1) &&
                      is_empty(vars, first->type, depth + 1));
}

static bool has_overlaps(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(vars, type, i)); i++) {
        if (member->is_variant)
            return true;
    }
    return type->kind == DWARFVARS_UNION;
}

static const char *path_inside(struct copier *copier, const struct container *in, const char *name)
{
    return names_format(copier->names, "%s%s%s", in->path,
                        *in->path ? type_member_separator(in->type) : "", name);
}

static void add_gap(struct copier *copier, const struct container *in, enum slot_kind kind,
                    uint64_t start, uint64_t end)
{
    static const char *const names[] = {[SLOT_HOLE] = "(hole)",
                                        [SLOT_PADDING] = "(padding)",
                                        [SLOT_VIRTUAL_BASES] = "(virtual base)"};
    if (start < end)
        vec_push(&copier->shape->slots,
                 (struct shape_slot){kind, path_inside(copier, in, names[kind]),
                                     .offset = in->offset + start, .size = end - start,
                                     .depth = in->depth});
}

static void add_members(struct copier *copier, const struct container *in);

static void open_member(struct copier *copier, const struct container *in, struct shape_slot slot,
                        const struct dwarfvars_member *member)
{
    struct container inner = {unwrapped(copier->vars, member->type),
                              slot.is_named ? slot.path : in->path,
                              slot.offset,
                              slot.size,
                              in->depth + 1,
                              member->is_variant};
    for (unsigned i = 0; inner.type->kind == DWARFVARS_ARRAY && i < MAX_DEPTH; i++) {
        inner.path = names_format(copier->names, "%s%s", inner.path, inner.type->subscripts);
        inner.type = unwrapped(copier->vars, dwarfvars_type_target(copier->vars, inner.type));
        inner.size = inner.type->size;
    }
    if (dwarfvars_type_member(copier->vars, inner.type, 0) && inner.depth < MAX_DEPTH &&
        copier->shape->slots.count < MAX_SLOTS)
        add_members(copier, &inner);
}

/* A class puts its own members over an empty base, and may use another's padding. */
static uint64_t size_taken(struct copier *copier, const struct dwarfvars_member *member,
                           const struct dwarfvars_member *next)
{
    if (member->is_base_class && is_empty(copier->vars, member->type, 0))
        return 0;
    if (member->is_base_class && next && next->offset > member->offset)
        return MIN(member->size, next->offset - member->offset);
    return member->size;
}

static void add_member(struct copier *copier, const struct container *in,
                       const struct dwarfvars_member *member, uint64_t size)
{
    const char *name = member->name;
    if (!name)
        name = member->type->kind == DWARFVARS_UNION ? "(union)" : "(struct)";
    struct shape_slot slot = {.kind = member->is_base_class ? SLOT_BASE_CLASS : SLOT_MEMBER,
                              .path = path_inside(copier, in, name),
                              .type = names_intern(copier->names, type_display_name(member->type)),
                              .offset = in->offset + member->offset,
                              .size = size,
                              .alignment = dwarfvars_type_alignment(copier->vars, member->type),
                              .bit_offset = member->bit_offset,
                              .bit_size = member->bit_size,
                              .depth = in->depth,
                              .is_named = member->name && !member->is_base_class,
                              .is_array = member->type->kind == DWARFVARS_ARRAY,
                              .is_aggregate = type_is_aggregate(member->type),
                              .is_alternative =
                                  member->is_variant || in->type->kind == DWARFVARS_UNION};
    vec_push(&copier->shape->slots, slot);
    copier->has_vtable |= strcmp(name, VTABLE_POINTER) == 0;
    open_member(copier, in, slot, member);
}

static void add_tail(struct copier *copier, const struct container *in, uint64_t end)
{
    struct dwarfvars_place place;
    bool is_virtual = copier->has_vtable && end < in->size &&
                      dwarfvars_type_at(copier->vars, in->type, end, 0, &place) &&
                      text_ends_with(place.member, "(virtual base)");
    add_gap(copier, in, is_virtual ? SLOT_VIRTUAL_BASES : SLOT_PADDING, end, in->size);
}

static void add_members(struct copier *copier, const struct container *in)
{
    bool shows_holes = !in->is_variant && !has_overlaps(copier->vars, in->type);
    uint64_t end = 0;
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(copier->vars, in->type, i)); i++) {
        uint64_t size =
            size_taken(copier, member, dwarfvars_type_member(copier->vars, in->type, i + 1));
        if (shows_holes)
            add_gap(copier, in, SLOT_HOLE, end, member->offset);
        add_member(copier, in, member, size);
        end = MAX(end, member->offset + size);
    }
    if (!in->is_variant)
        add_tail(copier, in, end);
}

struct type_shape type_shape_make(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                  struct names *names)
{
    struct type_shape shape = {.name = names_intern(names, type_display_name(type)),
                               .size = type->size,
                               .alignment = dwarfvars_type_alignment(vars, type),
                               .has_overlaps = has_overlaps(vars, type),
                               .is_open_ended = type_is_open_ended(vars, type),
                               .is_from_library = type_is_from_library(vars, type)};
    const struct dwarfvars_type *content = unwrapped(vars, type);
    add_members(
        &(struct copier){vars, names, .shape = &shape},
        &(struct container){type_is_aggregate(content) ? content : type, "", .size = type->size});
    return shape;
}

void type_shape_clear(struct type_shape *shape)
{
    vec_clear(&shape->slots);
}

/* The last member also holds what lies past the type's end. */
static const struct dwarfvars_member *
sole_member_at(struct dwarfvars *vars, const struct dwarfvars_type *type, uint64_t offset)
{
    const struct dwarfvars_member *found = NULL, *member = dwarfvars_type_member(vars, type, 0);
    if (has_overlaps(vars, type))
        return NULL;
    for (size_t i = 1; member && member->offset <= offset; i++) {
        const struct dwarfvars_member *next = dwarfvars_type_member(vars, type, i);
        bool runs_on = !next && type_is_open_ended(vars, type);
        if ((runs_on || offset - member->offset < member->size) && !is_empty(vars, member->type, 0))
            found = member;
        member = next;
    }
    return found;
}

bool pointee_step_inward(struct pointee *at)
{
    const struct dwarfvars_type *inner = dwarfvars_type_content(at->vars, at->type);
    if (inner) {
        at->type = inner;
        return true;
    }
    if (at->type->kind == DWARFVARS_ARRAY) {
        inner = dwarfvars_type_target(at->vars, at->type);
        if (!inner->size)
            return false;
        *at = (struct pointee){at->vars, inner, (int64_t)((uint64_t)at->offset % inner->size),
                               at->stride % inner->size, .is_array = true};
        return true;
    }
    const struct dwarfvars_member *member =
        sole_member_at(at->vars, at->type, (uint64_t)at->offset);
    if (member)
        *at = (struct pointee){at->vars, member->type, at->offset - (int64_t)member->offset,
                               at->stride, .is_array = false};
    return member != NULL;
}

struct pointee pointee_in_own_type(struct pointee at)
{
    struct pointee inner = at;
    for (unsigned depth = 0; depth < 2 * MAX_DEPTH; depth++) {
        if (type_is_aggregate(inner.type) && !type_is_from_library(inner.vars, inner.type))
            return inner;
        if (!pointee_step_inward(&inner))
            break;
    }
    return at;
}

struct shape_place type_shape_place(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                    uint64_t offset)
{
    struct shape_place place = {.offset = offset};
    struct pointee at = {vars, type, .offset = (int64_t)offset};
    for (unsigned depth = 0; depth < 2 * MAX_DEPTH; depth++) {
        struct pointee outer = at;
        if (!pointee_step_inward(&at))
            break;
        if (outer.type->kind != DWARFVARS_ARRAY)
            continue;
        if (!place.array_end) {
            place.array_start = offset - (uint64_t)outer.offset;
            place.array_end = place.array_start + MAX(outer.type->size, at.type->size);
        }
        place.offset -= (uint64_t)(outer.offset - at.offset);
    }
    return place;
}

bool slot_is_implied(const struct shape_slot *slot)
{
    return slot->kind == SLOT_BASE_CLASS || strcmp(slot->path, VTABLE_POINTER) == 0;
}
