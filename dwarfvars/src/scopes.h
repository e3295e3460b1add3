/* The code of a unit: its functions, and the blocks and inlined calls inside them. */
#pragma once

#include "functions.h"

typedef VEC(struct variable *) variable_list;

/** A function, an inlined call or a block. */
struct scope {
    Dwarf_Die die;
    struct body *body;
    struct scope *parent;
    int depth;
    range_index ranges;
    die_list declared;        /* its variables and parameters */
    variable_list *variables; /* NULL until needed */
};

/** A real function. All but `die` and `unit` is read when a pc in it is first asked about. */
struct body {
    Dwarf_Die die;
    struct unit *unit;
    VEC(struct scope *) scopes; /* outermost first */
    range_index scope_ranges;
    die_list call_sites;
    variable_list *variables; /* these three are NULL until needed */
    struct calls *calls;
    struct location *frame_bases;
};

/** What is known about one pc. */
struct spot {
    struct scope *scope; /* the innermost; NULL if no function is there */
    const struct dwarfvars_function *function;
    variable_list *variables; /* these two are NULL until needed */
    struct live_list *live;
};

/** For a walk that visits every function. */
extern const tag_steps dv_to_functions;

bool dv_has_code(Dwarf_Die *die, const struct abbreviation *abbreviation);
/** The values are bodies. */
const range_index *dv_unit_bodies(struct dwarfvars *vars, struct unit *unit);
struct spot *dv_spot(struct dwarfvars *vars, uint64_t pc);
/** The function, real or inlined, that the scope is part of. */
const struct dwarfvars_function *dv_scope_function(struct dwarfvars *vars, struct scope *scope);
/** The code that the unit has for a declared or abstract function, if it has just one; or NULL. */
Dwarf_Die *dv_sole_instance(struct dwarfvars *vars, struct unit *unit, Dwarf_Die *function);
