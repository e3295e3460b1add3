/* A place inside a typed object: the type that an address points into, and the offset within it.
 *
 * Every typing method in types/ offers a pointee as its candidate, and this file compares and
 * combines candidates. A pointee is normalized once its offset lies inside its type. */
#pragma once

#include <dwarfvars.h>

#define POINTER_BYTES 8

/** The address is that of an object of `type`, plus `offset`, plus some multiple of `stride`. */
struct pointee {
    struct dwarfvars *vars;            /* that owns the type */
    const struct dwarfvars_type *type; /* never an array; NULL if nothing is known */
    int64_t offset;
    uint64_t stride;     /* of an index into one of its members; 0 if there is none */
    bool is_array;       /* more objects of the type stand before or after it */
    bool is_alone;       /* it is a variable, so what stands beside it is something else */
    bool is_from_symbol; /* the code names the object itself, as it does a global */
    const struct dwarfvars_variable *local; /* the array that the code took it from, or NULL */
};

#define NO_POINTEE ((struct pointee){0})

/** A place in an object of the type, which may be an array or NULL. */
struct pointee pointee_in_object(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                 int64_t offset);
/** Likewise in a variable of the type. */
struct pointee pointee_in_variable(struct dwarfvars *vars, const struct dwarfvars_type *type,
                                   int64_t offset);
/** What a value of the type points to; nothing unless it is a pointer. */
struct pointee pointee_of_pointer(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** Adds an unknown multiple of `scale` bytes. */
void pointee_add_index(struct pointee *pointee, uint64_t scale);

/** The same place with its offset inside the type, or nothing if that takes a guess. A struct's
 *  neighbours count only in an array: programs also reach headers and larger types that way. */
struct pointee pointee_normalized(struct pointee pointee);

/* These take normalized pointees. */

/** What the pointer that is stored there points to. */
struct pointee pointee_loaded(struct pointee pointee);
/** Whether an access of `width` bytes, or 0, is one that code makes to such a place. */
bool pointee_fits_width(const struct pointee *pointee, unsigned width);
/** Goes by name and size, as each unit has its own copy of a type. */
bool pointee_has_same_type(const struct pointee *a, const struct pointee *b);
/** Whether the two types have members of the same sizes and kinds in the same places. */
bool pointee_has_same_layout(const struct pointee *a, const struct pointee *b);
/** Whether `inner` is the same place, seen as the same type or as a part of it. */
bool pointee_encloses(const struct pointee *outer, const struct pointee *inner);
/** Whether the one struct is the other, or has it as a member or base anywhere inside. */
bool pointee_has_part(const struct pointee *outer, const struct pointee *inner);
/** Whether the place is in a member that is an array, and steps of `element` fit it. */
bool pointee_is_in_array_of(const struct pointee *outer, const struct dwarfvars_type *element);
/** Whether the place is outside the members of a class that has virtual bases. */
bool pointee_is_in_virtual_base(const struct pointee *pointee);
/** Whether the place is in an array that ends a struct, after other members. Programs cut such an
 *  array to fit, whatever length it is declared with, and put other things behind it. */
bool pointee_is_in_tail(const struct pointee *pointee);
/** Whether the place is in a member array whose elements have that size. */
bool pointee_is_in_array_with_step(const struct pointee *pointee, uint64_t step);
/** Whether an access of `width` bytes stays within one scalar, or is a vector's. */
bool pointee_fits_scalar(const struct pointee *pointee, unsigned width);
/** Whether code would add to an integer of `width` bytes there. */
bool pointee_fits_addition(const struct pointee *pointee, unsigned width);
/** Whether the place is raw storage, which may hold anything. */
bool pointee_is_in_bytes(const struct pointee *pointee);

enum preference {
    PREFER_FIRST,
    PREFER_SECOND,
    PREFER_NEITHER, /* they contradict each other */
};

/** Of two candidates for one place, the one that says more. Either may be nothing. */
enum preference pointee_prefer(const struct pointee *first, const struct pointee *second);

/** The best of several candidates for one place, unless they contradict each other. It starts
 * zero-initialised. */
struct pointee_choice {
    struct pointee best;
    bool is_contradicted;
};

/** For candidates that are all true. */
void pointee_choice_refine(struct pointee_choice *choice, struct pointee candidate);
/** For candidates of which only one may be true: keeps what they share. */
void pointee_choice_generalise(struct pointee_choice *choice, struct pointee candidate);

static inline struct pointee pointee_chosen(struct pointee_choice choice)
{
    return choice.is_contradicted ? NO_POINTEE : choice.best;
}

static inline bool type_is_aggregate(const struct dwarfvars_type *type)
{
    return type->kind == DWARFVARS_STRUCT || type->kind == DWARFVARS_UNION;
}

/** void and the character types, which programs use to point at anything. */
static inline bool type_is_generic(const struct dwarfvars_type *type)
{
    return type->kind == DWARFVARS_VOID || (type->kind == DWARFVARS_INTEGER && type->size == 1);
}

/** What stands before the name of one of its members. */
static inline const char *type_member_separator(const struct dwarfvars_type *type)
{
    return type->is_fortran ? "%" : ".";
}

/** Whether the type ends in an array that may run past its size. */
bool type_is_open_ended(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** Whether it ends in neither an array nor a union, for which programs allocate what they need. */
bool type_is_never_cut(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** Its name, unless that is one of the aliases that C++ templates give their arguments, such as
 *  `value_type`; then the name of the type itself. */
const char *type_display_name(const struct dwarfvars_type *type);
