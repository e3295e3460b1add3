/* Variables, as the library keeps them. */
#pragma once

#include "locations.h"

struct variable {
    struct dwarfvars_variable exposed;
    Dwarf_Die die, declaration;
    struct scope *scope;       /* NULL if it was found by its address or symbol */
    struct location *location; /* these two are NULL until needed */
    struct overlaps *overlaps;
};

struct variable *dv_new_variable(struct dwarfvars *vars, Dwarf_Die *die, struct scope *scope);
/** The one variable of an entry that is in no scope. */
const struct dwarfvars_variable *dv_static_variable(struct dwarfvars *vars, Dwarf_Die *die);
const struct location *dv_location_of(struct dwarfvars *vars, struct variable *variable);
/** Innermost first. */
const variable_list *dv_variables_at(struct dwarfvars *vars, struct spot *spot);
/** Of every scope. */
const variable_list *dv_variables_in(struct dwarfvars *vars, struct body *body);
/** Whether the entry's own location starts from a link-time address or the thread's block. */
bool dv_is_static(Dwarf_Die *die);
