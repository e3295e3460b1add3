/* The handle: one arena and the caches that fill as questions are asked. */
#pragma once

#include "containers.h"
#include "dwarfvars.h"

#include <dwarf.h>

/** Bounds every recursion, since broken DWARF can nest or refer in circles without end. */
#define MAX_DEPTH 64

/** Variables with fixed addresses. */
struct statics {
    range_index globals, thread_locals; /* of struct static_piece */
    struct map by_symbol;               /* the hash of a symbol's name -> Dwarf_Die */
};

struct dwarfvars {
    Dwarf *dwarf;
    struct arena arena;
    dwarfvars_missing_handler *on_missing;
    void *missing_context;

    VEC(struct unit *) units;
    range_index unit_ranges;
    struct map unit_by_cu;
    int latest_language;

    struct map strings;  /* by hash */
    struct map children; /* these four by die_key() */
    struct map types;
    struct map functions;
    struct map static_variables;
    struct map spots; /* by pc */

    /* Indexes of the whole file; NULL until one is needed. */
    struct statics *all_statics;
    struct map *outer_types, *all_types;
    struct map types_by_name;
};

/** The one copy of the text. */
const char *dv_intern(struct dwarfvars *vars, const char *text);
const char *dv_format(struct dwarfvars *vars, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
