/* Writes the way from a variable to a heap block as an expression of the variable's language. */
#pragma once

#include "base/names.h"
#include "base/table.h"
#include "flow/offsets.h"
#include "resolve/declaration.h"
#include "resolve/holders/holder.h"
#include "resolve/pointee.h"
#include "resolve/wrappers.h"

/** A pointer is loaded, and a distance is added to it. The sum is the address of the next load, or
 *  after the last one a place in the block. */
struct load_step {
    struct pointee place; /* where it is loaded from, as the code that loads it sees that */
    struct distance distance;
    bool is_overwritten;  /* that code stores there too */
    bool is_advanced;     /* with a pointer that it got from this one, as a pool hands out memory */
    bool is_in_container; /* a container's method has it: the place is that container's start */
    bool is_stored;       /* the code is seen to store the pointer there, not to load it */
    const struct load_step *next;
    const struct activation *in; /* that makes the load, at this instruction */
    uint32_t instruction;
};

/** The first load is from a place in a variable. */
struct holder_path {
    struct declaration root;
    struct distance distance;
    const struct load_step *loads;
    /* RANK_OWNER for a global or a local object. For a pointer, how it got its value. */
    enum holder_rank origin;
};

struct known_function {
    const struct dwarfvars_function *key;
    enum frame_role role;
};

struct known_variable {
    const struct dwarfvars_variable *key;
    uint64_t order; /* among those that hold one value, wherever it is in scope */
};

struct holder_namer {
    struct names *names;
    struct table roles, functions, variables;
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
