#include "units.h"

#include "line_tables.h"

/* Newer than some dwarf.h. */
#define LANG_C17 0x2c
#define LANG_C23 0x3e
#define LANG_FORTRAN18 0x2d
#define LANG_FORTRAN23 0x3f

#define FIRST_TRUSTED_FLANG 20

static struct unit *unit_of(struct dwarfvars *vars, Dwarf_CU *cu)
{
    struct unit *unit = dv_map_get(&vars->unit_by_cu, (uintptr_t)cu);
    if (!unit) {
        unit = NEW(&vars->arena, struct unit);
        dwarf_cu_die(cu, &unit->die, NULL, NULL, NULL, NULL, NULL, NULL);
        unit->language = dwarf_srclang(&unit->die);
        dv_map_put(&vars->arena, &vars->unit_by_cu, (uintptr_t)cu, unit);
    }
    return unit;
}

bool dv_next_code_range(Dwarf_Die *die, struct code_range *range)
{
    while ((range->next =
                dwarf_ranges(die, range->next, &range->base, &range->start, &range->end)) > 0) {
        if (!is_discarded(range->start) && range->start < range->end)
            return true;
    }
    return false;
}

void dv_add_code_ranges(struct dwarfvars *vars, Dwarf_Die *die, range_index *index, void *value)
{
    for (struct code_range range = {0}; dv_next_code_range(die, &range);)
        dv_ranges_add(&vars->arena, index, range.start, range.end, value);
}

/* libdw's own lookup needs .debug_aranges, which clang leaves out. */
void dv_list_units(struct dwarfvars *vars)
{
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(vars->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        struct unit *unit = unit_of(vars, cu);
        PUSH(&vars->arena, &vars->units, unit);
        bool is_unknown = unit->language <= 0 && dwarf_tag(&die) != DW_TAG_partial_unit;
        vars->may_have_fortran |= is_unknown || dv_is_fortran(vars, &die);
        dv_add_code_ranges(vars, &die, &vars->unit_ranges, unit);
    }
    dv_ranges_sort(&vars->unit_ranges);
}

struct unit *dv_unit_at(struct dwarfvars *vars, uint64_t pc)
{
    return dv_ranges_find(&vars->unit_ranges, pc);
}

static const char *full_path(struct dwarfvars *vars, struct unit *unit, const char *path)
{
    if (!path)
        return NULL;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (path[0] == '/' || !directory || !directory[0])
        return dv_intern(vars, path);
    /* libdw has already put a relative directory in front of the files that are directly in it. */
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) == 0 && path[length] == '/')
        return dv_intern(vars, path);
    return dv_format(vars, "%s/%s", directory, path);
}

static void report_missing_file(struct dwarfvars *vars, struct unit *unit)
{
    Dwarf_Attribute name;
    if (!dwarf_attr(&unit->die, DW_AT_dwo_name, &name) &&
        !dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &name))
        return;
    const char *path = full_path(vars, unit, dwarf_formstring(&name));
    if (path && vars->on_missing)
        vars->on_missing(vars->missing_context, path);
}

Dwarf_Die *dv_unit_root(struct dwarfvars *vars, struct unit *unit)
{
    if (!unit->root.addr) {
        uint8_t kind = 0;
        Dwarf_Die split = {0};
        dwarf_cu_info(unit->die.cu, NULL, &kind, NULL, &split, NULL, NULL, NULL);
        unit->root = unit->die;
        if (kind == DW_UT_skeleton && split.addr) {
            unit->root = split;
            unit->language = dwarf_srclang(&split);
            dv_map_put(&vars->arena, &vars->unit_by_cu, (uintptr_t)split.cu, unit);
        } else if (kind == DW_UT_skeleton) {
            report_missing_file(vars, unit);
        }
    }
    return &unit->root;
}

int dv_unit_language(struct dwarfvars *vars, Dwarf_Die *die)
{
    return unit_of(vars, die->cu)->language;
}

void dv_inherit_language(struct dwarfvars *vars, Dwarf_CU *heir, Dwarf_CU *user)
{
    struct unit *unit = unit_of(vars, heir);
    if (unit->language <= 0)
        unit->language = unit_of(vars, user)->language;
}

enum dwarfvars_family dwarfvars_language_family(int language)
{
    switch (language) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANG_C17:
    case LANG_C23:
        return DWARFVARS_FAMILY_C;
    case DW_LANG_Rust:
        return DWARFVARS_FAMILY_RUST;
    case DW_LANG_Go:
        return DWARFVARS_FAMILY_GO;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANG_FORTRAN18:
    case LANG_FORTRAN23:
        return DWARFVARS_FAMILY_FORTRAN;
    default:
        return DWARFVARS_FAMILY_OTHER;
    }
}

enum dwarfvars_family dv_language_of(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dwarfvars_language_family(dv_unit_language(vars, die));
}

bool dv_may_be_c(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dv_unit_language(vars, die) <= 0 || dv_language_of(vars, die) == DWARFVARS_FAMILY_C;
}

bool dv_is_from_early_flang(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_diecu(die, &unit, NULL, NULL)
                               ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
                               : NULL;
    const char *version = producer ? strstr(producer, "flang version ") : NULL;
    return version && strtol(version + strlen("flang version "), NULL, 10) < FIRST_TRUSTED_FLANG;
}

/* dwarf_decl_file() fails an assertion on split units before elfutils 0.191. */
const char *dv_source_file(struct dwarfvars *vars, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dv_inherited(die, attribute, &found), &number) != 0)
        return NULL;
    Dwarf_Half version = 0;
    dwarf_cu_info(found.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    struct unit *unit = unit_of(vars, found.cu);
    if (number == 0 && version < 5)
        return NULL;
    const char *path = dv_map_get(&unit->paths, number);
    if (!path && (path = full_path(vars, unit, dv_file_numbered(vars, &unit->die, number))))
        dv_map_put(&vars->arena, &unit->paths, number, (void *)path);
    return path;
}

const char *dwarfvars_line_at(struct dwarfvars *vars, uint64_t pc, unsigned *line)
{
    struct unit *unit = dv_unit_at(vars, pc);
    int number = 0;
    const char *path = unit ? dv_line_in_unit(vars, &unit->die, pc, &number) : NULL;
    if (!path || number <= 0)
        return NULL;
    *line = (unsigned)number;
    return full_path(vars, unit, path);
}
