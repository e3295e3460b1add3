/* What a search for holders knows of Go's built-in types and of its runtime. */
#pragma once

#include "resolve/code.h"
#include "resolve/holders/containers.h"
#include "resolve/types/type_seeds.h"

/** TYPE_IS_PLAIN for the types of other languages too. */
enum type_role go_type_role(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** As the source has it, from DWARF's "main.history", "go/token.keywords" or "&escaped". */
const char *go_variable_name(const struct dwarfvars_variable *variable);

bool go_is_runtime(const struct code_names *code);
/** Whether the code is part of the runtime's implementation of maps. */
bool go_implements_maps(const struct code_names *code);

/** The value that a call has for its map, and the call that is given that value. */
struct map_argument {
    uint32_t value, call;
};

/** NO_VALUE unless the call is an operation on a map. */
struct map_argument go_map_of_call(const struct typed_function *function, uint32_t call);
