/* The units of a file: which holds a pc, its language and its source files. */
#pragma once

#include "handle.h"
#include "references.h"

struct unit {
    Dwarf_Die die; /* in the main file: the skeleton, if the unit is split */
    Dwarf_Die root;
    int language;
    struct unit_code *code; /* these three are NULL until needed */
    struct statics *statics;
    struct map *codeless;
    struct map paths; /* of its source files, by number */
};

void dv_list_units(struct dwarfvars *vars);
struct unit *dv_unit_at(struct dwarfvars *vars, uint64_t pc);
/** The entry whose children are the unit's contents. This opens a split unit's file. */
Dwarf_Die *dv_unit_root(struct dwarfvars *vars, struct unit *unit);
/** The partial units that dwz makes state no language, so they take that of a unit that uses them.
 */
void dv_inherit_language(struct dwarfvars *vars, Dwarf_CU *heir, Dwarf_CU *user);
enum dwarfvars_family dv_language_of(struct dwarfvars *vars, Dwarf_Die *die);

static inline bool dv_is_fortran(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dv_language_of(vars, die) == DWARFVARS_FAMILY_FORTRAN;
}

/** Also if the unit states no language. */
bool dv_may_be_c(struct dwarfvars *vars, Dwarf_Die *die);
/** Whether the unit is from a flang before 20, which states no constant lower bounds and describes
 *  every derived type as `integer`. */
bool dv_is_from_early_flang(Dwarf_Die *die);
/** As DW_AT_language has it; 0 or less if that is not known. */
int dv_unit_language(struct dwarfvars *vars, Dwarf_Die *die);
/** The path that an attribute such as DW_AT_decl_file stands for. */
const char *dv_source_file(struct dwarfvars *vars, Dwarf_Die *die, unsigned attribute);

/** Zero stands before the first range. */
struct code_range {
    Dwarf_Addr start, end, base;
    ptrdiff_t next;
};

/** Passes over what is empty or discarded. */
bool dv_next_code_range(Dwarf_Die *die, struct code_range *range);
void dv_add_code_ranges(struct dwarfvars *vars, Dwarf_Die *die, range_index *index, void *value);

/** Linkers give what they discard the address 0, 1, -1 or -2. */
static inline bool is_discarded(uint64_t address)
{
    return address + 2 < 4;
}
