/* References between entries. These stand in for the libdw functions that follow them, which up to
 * elfutils 0.195 look for an entry of a supplementary file in the main file. */
#pragma once

#include <elfutils/libdw.h>

#define MAX_ORIGINS 16

/** As dwarf_formref_die(). */
Dwarf_Die *dv_referent(Dwarf_Attribute *reference, Dwarf_Die *result);
/** As dwarf_attr_integrate(): the entry's own attribute, or else its origin's. */
Dwarf_Attribute *dv_inherited(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *result);
/** As dwarf_diename(). */
const char *dv_name(Dwarf_Die *die);
/** As dwarf_decl_line(); 0 if it has none. */
unsigned dv_decl_line(Dwarf_Die *die);
