/* Types, as the library keeps them. */
#pragma once

#include "entries.h"

typedef VEC(const struct dwarfvars_type *) type_list;

struct type {
    struct dwarfvars_type exposed;
    struct dwarfvars *owner; /* of `die`, which may be in another file than what refers to it */
    Dwarf_Die die;
    bool is_being_made;
    bool is_incomplete;                  /* declared, and no definition was found */
    const struct dwarfvars_type *target; /* an array's at once, a pointer's when needed */
    struct layout *layout;               /* these three when needed */
    type_list *arguments;
    uint64_t alignment;
    /* Of an array: the dimensions that one pair of brackets holds, from this one inward. */
    size_t rank;
    uint64_t lower; /* its first index, if has_lower */
    bool has_lower;
};

struct dimension {
    Dwarf_Die range;
    uint64_t count; /* 0 where it is not constant */
    uint64_t lower;
    bool has_lower; /* as a constant */
};

/** What a struct or union holds. */
struct layout {
    VEC(struct dwarfvars_member) members;
    bool has_virtual_base;
    bool is_rust;
    bool is_transparent;                  /* a wrapper whose member adds no step to a path */
    const struct dwarfvars_type *content; /* what its raw bytes stand for, or NULL */
};

/** The name of the member that says which variant a Rust enum holds. */
extern const char dv_discriminant_name[];

static inline struct type *plain_of(const struct dwarfvars_type *type)
{
    return (struct type *)type->plain;
}

static inline bool is_record(const struct dwarfvars_type *type)
{
    return type->kind == DWARFVARS_STRUCT || type->kind == DWARFVARS_UNION;
}

/* types.c */

const struct dwarfvars_type *dv_void(void);
/** The type that the entry describes. Never NULL. */
const struct dwarfvars_type *dv_type(struct dwarfvars *vars, Dwarf_Die *die);
/** The type that the entry has. Never NULL. */
const struct dwarfvars_type *dv_type_of(struct dwarfvars *vars, Dwarf_Die *die);
/** Moves past qualifiers and into type units; false if that leads to void. */
bool dv_unqualify(struct dwarfvars *vars, Dwarf_Die *die);
/** Adds the types of the children with this tag, and of those in parameter packs. */
void dv_add_child_types(struct dwarfvars *vars, Dwarf_Die *die, int tag, type_list *types);

/* arrays.c */

bool dv_is_fortran_array(struct dwarfvars *vars, Dwarf_Die *array);
/** Fills in an array's dimensions in the order of the source; returns how many it has. */
size_t dv_dimensions(struct dwarfvars *vars, Dwarf_Die *array,
                     struct dimension dimensions[MAX_DEPTH]);
/** Whether an object of the array type is a pointer to the elements, followed by their bounds. */
bool dv_is_descriptor(Dwarf_Die *array);
uint64_t dv_descriptor_size(Dwarf_Die *array, uint64_t word_size);

/* type_names.c */

/** Interned. For an array, the name of what is left without the outer `skipped` dimensions. */
const char *dv_type_name(struct dwarfvars *vars, Dwarf_Die *die, size_t skipped);
/** Whether gfortran made the struct for a `class(t)`. Its first member leads to the data. */
bool dv_is_class_container(struct dwarfvars *vars, Dwarf_Die *die);
/** "struct", "class", "union" or "enum"; NULL for any other tag. */
const char *dv_keyword_of(int tag);
/** Puts a compiler's spelling, such as "long unsigned int", as programmers do. Interned. */
const char *dv_respell(struct dwarfvars *vars, const char *name);

/* members.c */

/** Of a struct or union. */
const struct layout *dv_layout(struct dwarfvars *vars, const struct dwarfvars_type *type);

/* type_index.c */

struct definition {
    struct dwarfvars *owner;
    Dwarf_Die *die; /* NULL if there is none */
};

/** The definition of a declared type, if all that the file has agree; with none there, if those of
 *  the other files do. */
struct definition dv_definition(struct dwarfvars *vars, Dwarf_Die *declaration);
/** The keyword that C code in this file or another has before the name of this C++ type, or NULL.
 */
const char *dv_keyword_in_c(struct dwarfvars *vars, Dwarf_Die *die);

/* interfaces.c */

/** Whether a function or variable of `definer` whose symbol `user` also has leads to a struct or
 *  union of this name. */
bool dv_is_passed_to(struct dwarfvars *definer, struct dwarfvars *user, const char *name);
