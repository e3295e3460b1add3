/* Writes the way from a variable to a heap block as an expression of the variable's language. */
#pragma once

#include "base/names.h"
#include "base/table.h"
#include "resolve/holders/holder_path.h"
#include "resolve/wrappers.h"

struct known_function {
    const struct dwarfvars_function *key;
    enum frame_role role;
};

struct known_variable {
    const struct dwarfvars_variable *key;
    uint64_t order; /* among those that hold one value, wherever it is in scope */
};

#define MAX_VARIABLES_TRIED 4

struct known_value {
    struct known_value_key {
        const struct code_names *code;
        uint64_t instruction;
        uint32_t value, use;
    } key;
    uint8_t count, seeds[MAX_VARIABLES_TRIED]; /* indexes among the value's own */
};

struct holder_namer {
    struct names *names;
    struct table roles, functions, variables, values, paths;
};

struct holder_namer holder_namer_make(struct names *names);
void holder_namer_clear(struct holder_namer *namer);

/** Whether the variable's own bytes may be on the heap, as those of Fortran's automatic and dummy
 *  arrays are. A path from it needs no load. */
bool holder_may_be_block(const struct dwarfvars_variable *variable);
/** It has no text if the declared types do not have that way, or if it is long. */
struct holder holder_of_path(struct holder_namer *namer, const struct holder_path *path);
/** It has no text unless the local is a container. */
struct holder holder_of_container(struct holder_namer *namer, struct declaration local);
/** Whether a variable of the type owns what it points to, as a container or a smart pointer does.
 */
bool holder_type_owns(struct holder_namer *namer, struct dwarfvars *vars,
                      const struct dwarfvars_type *type);
bool holder_type_is_container(struct holder_namer *namer, struct dwarfvars *vars,
                              const struct dwarfvars_type *type);
bool variable_is_self(const struct dwarfvars_variable *variable);
