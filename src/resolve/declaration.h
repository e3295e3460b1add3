/* Finds the DWARF variable that an ELF data symbol stands for. */
#pragma once

#include "binary/binary.h"

#include <dwarfvars.h>

struct declaration {
    struct dwarfvars *vars;
    const struct dwarfvars_variable *variable; /* NULL if there is none */
};

/** `user` is code that touches the symbol: its unit is likely to declare it, which spares a search
 *  and gives types to the variables of libraries that have no debug information. */
struct declaration declaration_find(struct binary *owner, const struct symbol *symbol,
                                    bool is_thread_local, struct code_place user);
/** The global that the code knows by a symbol's name. */
struct declaration declaration_seen_by(struct code_place user, const char *symbol);
/** Whether the symbol is of the compiler's own data, which DWARF never describes. */
bool declaration_is_never_made(const char *symbol);
