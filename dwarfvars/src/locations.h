/* From location attributes to pieces. */
#pragma once

#include "expressions.h"
#include "scopes.h"

struct location {
    VEC(struct piece) pieces;
    bool is_list; /* else the variable has one home, for all of its scope */
};

/** Where the attribute puts an object of `size` bytes. With no scope, that holds at every pc. */
struct location dv_read_location(struct dwarfvars *vars, Dwarf_Attribute attribute,
                                 struct scope *scope, uint64_t size);
/** Likewise for a DW_AT_const_value. */
struct location dv_read_constant(struct dwarfvars *vars, Dwarf_Attribute attribute,
                                 struct scope *scope, uint64_t size);

static inline bool covers(const struct dwarfvars_piece *piece, uint64_t pc)
{
    return piece->start_pc <= pc && pc < piece->end_pc;
}
