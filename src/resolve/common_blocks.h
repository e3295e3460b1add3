/* The members of Fortran's COMMON blocks. ELF has one symbol for a whole block, and each procedure
 * may divide it in its own way. */
#pragma once

#include "resolve/declaration.h"

/** A member, described as if it had a symbol of its own. */
struct common_member {
    struct symbol symbol; /* with all its names */
    struct declaration declaration;
};

struct common_blocks;

/** Borrows the names. */
struct common_blocks *common_blocks_new(struct names *names);
void common_blocks_free(struct common_blocks *blocks);

/** Whether DWARF knows the symbol as a COMMON block. If so, its name becomes "/grid/". */
bool common_block_is(struct common_blocks *blocks, struct binary *owner, struct symbol *symbol);
/** The member that holds an address in `block`, as the procedure at `pc` declares it, or else as
 *  all others do. NULL if they disagree. `pc` is 0 for code of another binary. */
struct common_member *common_member_at(struct common_blocks *blocks, struct binary *owner,
                                       const struct symbol *block, uint64_t address, uint64_t pc);
