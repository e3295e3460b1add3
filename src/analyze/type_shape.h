/* A struct, class or union as the compiler laid it out, copied so that it outlasts the DWARF. */
#pragma once

#include "base/names.h"
#include "base/vec.h"
#include "resolve/pointee.h"

enum slot_kind {
    SLOT_MEMBER,
    SLOT_BASE_CLASS,
    SLOT_HOLE,
    SLOT_PADDING,       /* after the last member */
    SLOT_VIRTUAL_BASES, /* whose places DWARF leaves to run time */
    SLOT_OVERLAP,       /* members that one access fits equally well, such as `u.i|f` */
};

/** Some bytes of a type. Strings are interned. */
struct shape_slot {
    enum slot_kind kind;
    /* As the `member` field has it, bar a last []. A base class has its type's name, and what has
     * no name is described in brackets. */
    const char *path;
    const char *type;      /* NULL unless it is a member or a base class */
    uint64_t offset, size; /* in the whole type; inside an array, those of its first element */
    uint64_t alignment;
    unsigned bit_offset, bit_size; /* of a bit-field, from bit 0 of the byte at `offset` */
    unsigned depth;                /* 0 directly in the type */
    bool is_named, is_array, is_aggregate;
    bool is_alternative; /* directly in a union, or a variant of a Rust enum */
};

struct type_shape {
    const char *name; /* interned */
    uint64_t size, alignment;
    bool has_overlaps;  /* it is a union or a Rust enum */
    bool is_open_ended; /* its last member is an array that may run past its size */
    bool is_from_library;
    /* By offset, each followed by the deeper ones that are inside it. */
    VEC(struct shape_slot) slots;
};

/** Interned, and equal for the copies that units and binaries have of one type, however they spell
 *  it. Types that only share their name differ. */
const char *type_shape_identity(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                struct names *names);
struct type_shape type_shape_make(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                  struct names *names);
void type_shape_clear(struct type_shape *shape);

/** Whether the type is a standard library's or a system header's, which a program cannot change. */
bool type_is_from_library(struct dwarfvars *vars, const struct dwarfvars_type *type);

/** Where an access is among a shape's slots. */
struct shape_place {
    uint64_t offset; /* with every index taken as 0 */
    /* The outermost array that it is in; empty if there is none. */
    uint64_t array_start, array_end;
};

struct shape_place type_shape_place(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                    uint64_t offset);
/** Moves a normalized pointee to the member or element that holds its place, or a wrapper's
 * content. False if there is none, or several overlap there. */
bool pointee_step_inward(struct pointee *at);

/** The outermost struct or union over the place that is the program's own, such as the value in a
 *  std::map's node. The place itself if there is none. */
struct pointee pointee_in_own_type(struct pointee at);

static inline bool slot_is_unused(const struct shape_slot *slot)
{
    return slot->kind == SLOT_HOLE || slot->kind == SLOT_PADDING;
}

/** Whether the compiler places it without a declaration among the members. */
bool slot_is_implied(const struct shape_slot *slot);
