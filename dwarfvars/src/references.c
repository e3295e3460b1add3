#include "references.h"

#include <dwarf.h>

Dwarf_Die *dv_referent(Dwarf_Attribute *reference, Dwarf_Die *result)
{
    if (!reference || (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8))
        return dwarf_formref_die(reference, result);
    /* The GNU form means the same, and has the size of the unit's offsets. */
    uint8_t offset_size = 0;
    dwarf_cu_info(reference->cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);
    if (offset_size != (reference->form == DW_FORM_ref_sup4 ? 4 : 8))
        return NULL;
    Dwarf_Attribute gnu = *reference;
    gnu.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&gnu, result);
}

Dwarf_Attribute *dv_inherited(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *result)
{
    Dwarf_Die origin;
    for (int i = 0; die && i <= MAX_ORIGINS; i++) {
        if (dwarf_attr(die, attribute, result))
            return result;
        if (!dwarf_attr(die, DW_AT_abstract_origin, result) &&
            !dwarf_attr(die, DW_AT_specification, result))
            break;
        die = dv_referent(result, &origin);
    }
    return NULL;
}

const char *dv_name(Dwarf_Die *die)
{
    Dwarf_Attribute name;
    return dwarf_formstring(dv_inherited(die, DW_AT_name, &name));
}

unsigned dv_decl_line(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    Dwarf_Word line = 0;
    dwarf_formudata(dv_inherited(die, DW_AT_decl_line, &found), &line);
    return (unsigned)line;
}
