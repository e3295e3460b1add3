/* Variables, as the library keeps them. */
#pragma once

#include "locations.h"

struct variable {
    struct dwarfvars_variable exposed;
    Dwarf_Die die;
    struct scope *scope;       /* NULL if it was found by its address or symbol */
    struct location *location; /* NULL until needed */
};

struct variable *dv_new_variable(struct dwarfvars *vars, Dwarf_Die *die, struct scope *scope);
const struct location *dv_location_of(struct dwarfvars *vars, struct variable *variable);
/** Innermost first. */
const variable_list *dv_variables_at(struct dwarfvars *vars, struct spot *spot);
/** Whether the entry's own location starts from a link-time address or the thread's block. */
bool dv_is_static(Dwarf_Die *die);
