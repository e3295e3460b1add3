/* The set of distinct structs and unions that samples fall in. Each unit has its own copy of a type
 * in DWARF; here the copies are one, across binaries and recordings too. It also finds the types
 * that a name on the command line can mean. */
#pragma once

#include "analyze/type_shape.h"
#include "base/table.h"
#include "binary/catalog.h"

/** How well a type answers to the wanted name, from worst to best. */
enum type_match {
    MATCH_NONE,
    MATCH_SHORT, /* the name leaves out scopes or template arguments */
    MATCH_FULL,
};

struct known_type {
    struct type_shape shape;
    size_t number; /* from 0, in the order of first sight */
    enum type_match match;
    uint64_t samples; /* for its user to count */
};

/** An access, seen from the type that it counts for. */
struct type_place {
    struct known_type *type; /* NULL if it counts for none */
    const char *member;      /* interned, as slots have it */
    uint64_t offset;
    struct shape_place in_shape;
    bool is_nested;  /* the type is a part of the one that was accessed */
    bool is_element; /* of an array in that one */
};

struct known_types {
    struct names *names;
    const char *wanted;
    VEC(struct known_type *) all;
    /* Private. */
    struct table by_identity, copies, places;
};

/** With a wanted name, accesses count for the types of that name, wherever they are nested. With
 *  NULL they count for the outermost of the program's own types. Borrows its arguments. */
struct known_types known_types_make(struct names *names, const char *wanted);
void known_types_clear(struct known_types *types);

/** Takes a normalized pointee, and the bytes accessed there or 0. */
struct type_place known_types_place(struct known_types *types, const struct pointee *at,
                                    unsigned width);
/** The same access as seen from the library's type around the one that it counts for, such as a
 *  container's node. It has no type if there is none. */
struct type_place known_types_outer_place(struct known_types *types, const struct pointee *at,
                                          unsigned width);
/** Call it before the catalog is freed. It finds a wanted type that has no samples. */
void known_types_end_recording(struct known_types *types, struct catalog *catalog);
