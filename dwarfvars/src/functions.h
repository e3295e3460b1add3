/* Functions and their inlined calls. */
#pragma once

#include "types.h"

struct function {
    struct dwarfvars_function exposed;
    Dwarf_Die die;
    const struct dwarfvars_type *result; /* these are NULL until needed */
    type_list *parameters, *arguments;
};

/** `caller` is NULL unless the entry is an inlined call. */
const struct dwarfvars_function *dv_function(struct dwarfvars *vars, Dwarf_Die *die,
                                             const struct dwarfvars_function *caller);
