/* The handle: one arena and the caches that fill as questions are asked. */
#pragma once

#include "containers.h"
#include "dwarfvars.h"

#include <dwarf.h>

/* Broken DWARF can nest or refer in circles without end, so every recursion has a bound. */
#define MAX_DEPTH 64    /* of references from one entry to the next */
#define MAX_NESTING 512 /* of entries; Rust opens a block for each `let` */

struct dwarfvars {
    Dwarf *dwarf;
    struct arena arena;
    dwarfvars_missing_handler *on_missing;
    void *missing_context;
    dwarfvars_others_getter *get_other;
    void *others_context;

    VEC(struct unit *) units;
    range_index unit_ranges;
    struct map unit_by_cu, skimmed_units; /* by Dwarf_CU */
    struct map line_tables; /* by the die_key() of a root, and by the hash of where they are */
    bool may_have_fortran;  /* a split unit shows its language only when it is opened */

    struct map strings;  /* by hash */
    struct map children; /* these six by die_key() */
    struct map qualified_names;
    struct map types;
    struct map functions;
    struct map static_variables;
    struct map bounds;
    struct map spots, bodies_by_pc; /* by pc */

    /* Indexes of the whole file; NULL until one is needed. */
    struct statics *all_statics;
    struct map *all_codeless;
    struct type_index *outer_types, *outer_c_types, *all_types;
    struct map *commons;                   /* the hash of a block's name -> its declarations */
    struct map definitions, types_by_name; /* these two by the address of an interned name */
    struct map *symbol_names;              /* by hash; NULL until needed */
    struct map passed_types;               /* by another handle: the names' hashes, in a map */
};

/** A file that is loaded with this one; NULL after the last. */
struct dwarfvars *dv_other(struct dwarfvars *vars, size_t index);
/** The one copy of the text. */
const char *dv_intern(struct dwarfvars *vars, const char *text);
const char *dv_format(struct dwarfvars *vars, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
