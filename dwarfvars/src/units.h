/* The units of a file: which holds a pc, its language and its source files. */
#pragma once

#include "handle.h"

struct unit {
    Dwarf_Die die; /* in the main file: the skeleton, if the unit is split */
    Dwarf_Die root;
    int language;
    struct unit_index *index;
};

enum language {
    LANGUAGE_C,
    LANGUAGE_RUST,
    LANGUAGE_OTHER, /* named in the manner of C++ */
};

void dv_list_units(struct dwarfvars *vars);
struct unit *dv_unit_at(struct dwarfvars *vars, uint64_t pc);
/** The entry whose children are the unit's contents. This opens a split unit's file. */
Dwarf_Die *dv_unit_root(struct dwarfvars *vars, struct unit *unit);
/** The root of the unit that a DW_TAG_imported_unit names, unless `seen` has it already. */
bool dv_enter_import(struct dwarfvars *vars, Dwarf_Die *import, struct map *seen, Dwarf_Die *root);
enum language dv_language_of(struct dwarfvars *vars, Dwarf_Die *die);
/** The path that an attribute such as DW_AT_decl_file stands for. */
const char *dv_source_file(struct dwarfvars *vars, Dwarf_Die *die, unsigned attribute);
/** Adds the entry's code to the index; returns the start of its first range, or 0. */
uint64_t dv_add_code_ranges(struct dwarfvars *vars, Dwarf_Die *die, range_index *index,
                            void *value);

/** Linkers give what they discard the address 0, 1, -1 or -2. */
static inline bool is_discarded(uint64_t address)
{
    return address + 2 < 4;
}
