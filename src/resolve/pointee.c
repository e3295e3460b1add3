#include "resolve/pointee.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>

#define MAX_NESTING 32
/* Unions multiply the paths to one place. */
#define MAX_STEPS 512
#define VECTOR_BYTES 16

/** A search of the types that lie over one place, from the outermost inward. */
struct descent {
    struct dwarfvars *vars;
    bool (*is_wanted)(struct descent *descent, const struct dwarfvars_type *type, uint64_t offset);
    const struct pointee *subject;
    struct pointee found;
    unsigned steps;
};

static bool descend(struct descent *descent, const struct dwarfvars_type *type, uint64_t offset,
                    unsigned depth);

static bool descend_members(struct descent *descent, const struct dwarfvars_type *type,
                            uint64_t offset, unsigned depth)
{
    /* libstdc++ keeps a node's value in bytes, and names its type only as a template argument. */
    if (text_starts_with(type->plain->name, "__gnu_cxx::__aligned_"))
        return descend(descent, dwarfvars_type_argument(descent->vars, type, 0), offset, depth);
    const struct dwarfvars_member *member = dwarfvars_type_member(descent->vars, type, 0), *next;
    for (size_t i = 1; member && member->offset <= offset; member = next, i++) {
        next = dwarfvars_type_member(descent->vars, type, i);
        if ((!next || offset - member->offset < member->size) &&
            descend(descent, member->type, offset - member->offset, depth))
            return true;
    }
    return false;
}

static bool descend(struct descent *descent, const struct dwarfvars_type *type, uint64_t offset,
                    unsigned depth)
{
    if (!type || depth == MAX_NESTING || descent->steps++ >= MAX_STEPS)
        return false;
    bool is_inside = offset < type->size || (type->kind == DWARFVARS_ARRAY && type->count <= 1);
    if (is_inside && descent->is_wanted(descent, type, offset))
        return true;
    if (type_is_aggregate(type))
        return descend_members(descent, type, offset, depth + 1);
    if (!is_inside || type->kind != DWARFVARS_ARRAY)
        return false;
    const struct dwarfvars_type *element = dwarfvars_type_target(descent->vars, type);
    return element && element->size && descend(descent, element, offset % element->size, depth + 1);
}

static bool search(const struct pointee *place, struct descent *descent)
{
    descent->vars = place->vars;
    return descend(descent, place->type, (uint64_t)place->offset, 0);
}

/* The last member of a struct, of that member, and so on. Anything else is its own end, as is a
 * Fortran type, which is never cut or run past. */
static struct dwarfvars_member end_of(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    struct dwarfvars_member end = {.type = type};
    for (unsigned depth = 0; end.type && end.type->kind == DWARFVARS_STRUCT &&
                             !end.type->is_fortran && depth < MAX_NESTING;
         depth++) {
        const struct dwarfvars_member *last = NULL, *member;
        for (size_t i = 0; (member = dwarfvars_type_member(vars, end.type, i)); i++)
            last = member;
        end.type = last ? last->type : NULL;
        end.offset += last ? last->offset : 0;
    }
    return end;
}

bool type_is_open_ended(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    type = end_of(vars, type).type;
    return type && type->kind == DWARFVARS_ARRAY && type->count <= 1;
}

bool type_is_never_cut(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    type = end_of(vars, type).type;
    return type && type->kind != DWARFVARS_ARRAY && type->kind != DWARFVARS_UNION;
}

static bool is_rust_storage(const struct dwarfvars_type *type)
{
    return type->kind == DWARFVARS_UNION &&
           text_starts_with(type->name, "core::mem::maybe_uninit::");
}

struct pointee pointee_in_object(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                 int64_t offset)
{
    struct pointee pointee = {vars, type, offset, .is_array = false};
    for (unsigned depth = 0; pointee.type && depth < MAX_NESTING; depth++) {
        if (pointee.type->kind == DWARFVARS_ARRAY) {
            pointee.type = dwarfvars_type_target(vars, pointee.type);
            pointee.is_array = true;
        } else if (is_rust_storage(pointee.type)) {
            pointee.type = dwarfvars_type_argument(vars, pointee.type, 0);
        } else {
            return pointee;
        }
    }
    return NO_POINTEE;
}

struct pointee pointee_in_variable(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                   int64_t offset)
{
    struct pointee pointee = pointee_in_object(vars, type, offset);
    pointee.is_alone = !pointee.is_array;
    return pointee;
}

struct pointee pointee_of_pointer(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    if (!type || type->kind != DWARFVARS_POINTER)
        return NO_POINTEE;
    return pointee_in_object(vars, dwarfvars_type_target(vars, type), 0);
}

void pointee_add_index(struct pointee *pointee, uint64_t scale)
{
    const struct dwarfvars_type *type = pointee->type;
    /* Fortran reads its steps from descriptors, and no step leaves the array. */
    if (!type || !scale || (type->is_fortran && pointee->is_array && !type_is_aggregate(type)))
        return;
    if (type->size && scale % type->size == 0 && !pointee->is_alone &&
        (pointee->is_array || !type_is_open_ended(pointee->vars, type)))
        pointee->is_array = true;
    else
        pointee->stride = common_divisor(pointee->stride, scale);
}

/* With no stride, any array will do. One whose length is known must have room for a step. */
static bool is_indexed_array(struct descent *descent, const struct dwarfvars_type *type,
                             uint64_t offset)
{
    (void)offset;
    const struct dwarfvars_type *element =
        type->kind == DWARFVARS_ARRAY ? dwarfvars_type_target(descent->vars, type) : NULL;
    uint64_t stride = descent->subject->stride;
    return element && element->size && stride % element->size == 0 &&
           (type->count <= 1 || stride < type->size);
}

struct pointee pointee_normalized(struct pointee pointee)
{
    const struct dwarfvars_type *type = pointee.type;
    if (!type || !type->size || type->size > INT64_MAX || type->kind == DWARFVARS_OTHER)
        return NO_POINTEE;
    int64_t size = (int64_t)type->size;
    if (!pointee.is_alone && (pointee.is_array || !type_is_aggregate(type))) {
        pointee.offset %= size;
        pointee.offset += pointee.offset < 0 ? size : 0;
    }
    if (pointee.offset < 0)
        return NO_POINTEE;
    if (!pointee.stride && pointee.offset < size)
        return pointee;
    struct descent descent = {.is_wanted = is_indexed_array, .subject = &pointee};
    return search(&pointee, &descent) ? pointee : NO_POINTEE;
}

/* Rust's vectors keep a pointer to bytes, and the element type only as a template argument. */
static bool is_rust_buffer(struct descent *descent, const struct dwarfvars_type *type,
                           uint64_t offset)
{
    (void)offset;
    if (!text_starts_with(type->plain->name, "alloc::raw_vec::RawVec<"))
        return false;
    descent->found =
        pointee_in_object(descent->vars, dwarfvars_type_argument(descent->vars, type, 0), 0);
    descent->found.is_array = true;
    return true;
}

struct pointee pointee_loaded(struct pointee pointee)
{
    struct dwarfvars_place place;
    if (!pointee.type ||
        !dwarfvars_type_at(pointee.vars, pointee.type, (uint64_t)pointee.offset, POINTER_BYTES,
                           &place) ||
        place.leaf_offset)
        return NO_POINTEE;
    struct descent descent = {.is_wanted = is_rust_buffer,
                              .found = pointee_of_pointer(pointee.vars, place.leaf)};
    if (descent.found.type && type_is_generic(descent.found.type))
        search(&pointee, &descent);
    return descent.found;
}

/* A struct with no members may be one that this unit only declares. */
static bool is_leaf(struct descent *descent, const struct dwarfvars_type *type, uint64_t offset)
{
    (void)offset;
    return type->kind != DWARFVARS_ARRAY && !dwarfvars_type_member(descent->vars, type, 0);
}

bool pointee_is_in_virtual_base(const struct pointee *pointee)
{
    struct dwarfvars_place place;
    return dwarfvars_type_at(pointee->vars, pointee->type, (uint64_t)pointee->offset, 1, &place) &&
           text_ends_with(place.member, "(virtual base)");
}

bool pointee_fits_width(const struct pointee *pointee, unsigned width)
{
    const struct dwarfvars_type *type = pointee->type;
    if (width >= VECTOR_BYTES)
        return true;
    /* An access to padding shows that the object is really of a type that starts with this one. */
    if (type_is_aggregate(type))
        return search(pointee, &(struct descent){.is_wanted = is_leaf});
    if ((uint64_t)pointee->offset + width <= type->size)
        return true;
    /* Compilers join neighbouring elements into one access. For bytes, a cast is likelier. */
    return !pointee->offset && !type_is_generic(type);
}

bool pointee_fits_scalar(const struct pointee *pointee, unsigned width)
{
    struct dwarfvars_place place;
    return width >= VECTOR_BYTES || (dwarfvars_type_at(pointee->vars, pointee->type,
                                                       (uint64_t)pointee->offset, width, &place) &&
                                     place.leaf && place.leaf_offset + width <= place.leaf->size);
}

bool pointee_fits_addition(const struct pointee *pointee, unsigned width)
{
    struct dwarfvars_place place;
    if (!dwarfvars_type_at(pointee->vars, pointee->type, (uint64_t)pointee->offset, width,
                           &place) ||
        !place.leaf || type_is_aggregate(place.leaf) || place.leaf->size <= 1)
        return true;
    /* A bit-field is changed through the bytes that hold it. */
    bool may_be_bit_field =
        place.leaf->kind == DWARFVARS_INTEGER && !place.leaf_offset && width < place.leaf->size;
    return may_be_bit_field ||
           (place.leaf->kind != DWARFVARS_FLOAT && !place.leaf_offset && width == place.leaf->size);
}

bool pointee_is_in_tail(const struct pointee *pointee)
{
    struct dwarfvars_member end = end_of(pointee->vars, pointee->type);
    if (!end.type || !end.offset || (uint64_t)pointee->offset < end.offset)
        return false;
    struct pointee any_index = {0};
    return search(pointee, &(struct descent){.is_wanted = is_indexed_array, .subject = &any_index});
}

static bool is_same_name(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool pointee_has_same_type(const struct pointee *a, const struct pointee *b)
{
    if (a->type->plain == b->type->plain)
        return true;
    if (a->type->size != b->type->size || !is_same_name(a->type->plain->name, b->type->plain->name))
        return false;
    if (!text_ends_with(a->type->plain->name, "(anonymous)"))
        return true;
    for (size_t i = 0;; i++) {
        const struct dwarfvars_member *left = dwarfvars_type_member(a->vars, a->type, i),
                                      *right = dwarfvars_type_member(b->vars, b->type, i);
        if (!left || !right || !is_same_name(left->name, right->name))
            return !left && !right;
    }
}

bool pointee_has_same_layout(const struct pointee *a, const struct pointee *b)
{
    if (a->type->size != b->type->size || a->type->kind != b->type->kind)
        return false;
    for (size_t i = 0;; i++) {
        const struct dwarfvars_member *left = dwarfvars_type_member(a->vars, a->type, i),
                                      *right = dwarfvars_type_member(b->vars, b->type, i);
        if (!left || !right || left->offset != right->offset || left->size != right->size ||
            left->type->kind != right->type->kind)
            return !left && !right;
    }
}

/* Scalars of one size are read as each other. */
static bool is_subject(struct descent *descent, const struct dwarfvars_type *type, uint64_t offset)
{
    const struct pointee *subject = descent->subject;
    if (type->size != subject->type->size || type->kind != subject->type->kind)
        return false;
    uint64_t distance = magnitude((int64_t)offset - subject->offset);
    if (subject->stride ? distance % subject->stride : distance)
        return false;
    return !type_is_aggregate(type) ||
           pointee_has_same_type(&(struct pointee){.vars = descent->vars, .type = type}, subject);
}

bool pointee_encloses(const struct pointee *outer, const struct pointee *inner)
{
    struct descent descent = {.vars = outer->vars, .is_wanted = is_subject, .subject = inner};
    /* The search would pass over the open end of the type itself. */
    return is_subject(&descent, outer->type, (uint64_t)outer->offset) || search(outer, &descent);
}

static bool has_part(struct descent *descent, const struct dwarfvars_type *type, unsigned depth)
{
    struct pointee part = pointee_in_object(descent->vars, type, 0);
    if (!part.type || !type_is_aggregate(part.type) || depth == MAX_NESTING ||
        descent->steps++ >= MAX_STEPS)
        return false;
    if (pointee_has_same_type(&part, descent->subject))
        return true;
    if (text_starts_with(part.type->plain->name, "__gnu_cxx::__aligned_"))
        return has_part(descent, dwarfvars_type_argument(part.vars, part.type, 0), depth + 1);
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(part.vars, part.type, i)); i++) {
        if (has_part(descent, member->type, depth + 1))
            return true;
    }
    return false;
}

bool pointee_has_part(const struct pointee *outer, const struct pointee *inner)
{
    return has_part(&(struct descent){.vars = outer->vars, .subject = inner}, outer->type, 0);
}

static bool is_byte_array(struct descent *descent, const struct dwarfvars_type *type,
                          uint64_t offset)
{
    (void)offset;
    const struct dwarfvars_type *element =
        type->kind == DWARFVARS_ARRAY ? dwarfvars_type_target(descent->vars, type) : NULL;
    return element && type_is_generic(element);
}

bool pointee_is_in_bytes(const struct pointee *pointee)
{
    return type_is_generic(pointee->type) ||
           search(pointee, &(struct descent){.is_wanted = is_byte_array});
}

static bool has_stride_as_element(struct descent *descent, const struct dwarfvars_type *type,
                                  uint64_t offset)
{
    return is_indexed_array(descent, type, offset) &&
           dwarfvars_type_target(descent->vars, type)->size == descent->subject->stride;
}

bool pointee_is_in_array_with_step(const struct pointee *pointee, uint64_t step)
{
    struct pointee index = {.stride = step};
    return search(pointee,
                  &(struct descent){.is_wanted = has_stride_as_element, .subject = &index});
}

bool pointee_is_in_array_of(const struct pointee *outer, const struct dwarfvars_type *element)
{
    struct pointee index = {.stride = element->size};
    return search(outer, &(struct descent){.is_wanted = is_indexed_array, .subject = &index});
}

/* How much a candidate says about what the memory really holds. */
static int weight_of(const struct pointee *pointee)
{
    if (type_is_generic(pointee->type))
        return 0;
    if (!type_is_aggregate(pointee->type))
        return 1;
    return pointee_is_in_bytes(pointee) ? 2 : 3;
}

enum preference pointee_prefer(const struct pointee *first, const struct pointee *second)
{
    if (!second->type)
        return PREFER_FIRST;
    if (!first->type)
        return PREFER_SECOND;
    if (pointee_encloses(first, second))
        return PREFER_FIRST;
    if (pointee_encloses(second, first))
        return PREFER_SECOND;
    int difference = weight_of(first) - weight_of(second);
    if (!difference)
        return PREFER_NEITHER;
    return difference > 0 ? PREFER_FIRST : PREFER_SECOND;
}

const char *type_display_name(const struct dwarfvars_type *type)
{
    const char *scope_end = strrchr(type->name, ':');
    bool is_reserved = (scope_end ? scope_end[1] : type->name[0]) == '_';
    bool is_internal =
        strstr(type->name, ">::") || (is_reserved && strstr(type->plain->name, "::"));
    return is_internal ? type->plain->name : type->name;
}

void pointee_choice_refine(struct pointee_choice *choice, struct pointee candidate)
{
    enum preference preference = pointee_prefer(&choice->best, &candidate);
    if (preference == PREFER_SECOND)
        *choice = (struct pointee_choice){candidate, false};
    choice->is_contradicted |= preference == PREFER_NEITHER;
}

void pointee_choice_generalise(struct pointee_choice *choice, struct pointee candidate)
{
    if (!candidate.type)
        return;
    if (!choice->best.type || pointee_encloses(&choice->best, &candidate))
        choice->best = candidate;
    else if (!pointee_encloses(&candidate, &choice->best))
        choice->is_contradicted = true;
}
