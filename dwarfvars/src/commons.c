/* Fortran's COMMON blocks, which each procedure declares anew and may divide in its own way. */
#include "variables.h"

typedef VEC(const struct dwarfvars_common *) common_list;

/* gfortran gives the blank block's symbol as its name, and flang gives no symbol at all. */
static uint64_t key_of(const char *symbol)
{
    size_t length = strlen(symbol);
    while (length && symbol[length - 1] == '_')
        length--;
    return dv_hash(HASH_START, symbol, length);
}

static const struct dwarfvars_common *read_common(struct dwarfvars *vars, Dwarf_Die *die)
{
    VEC(const struct dwarfvars_variable *) members = {0};
    FOR_CHILDREN(child, die) {
        if (dwarf_tag(&child) == DW_TAG_variable && dv_name(&child))
            PUSH(&vars->arena, &members, dv_static_variable(vars, &child));
    }
    struct dwarfvars_common *common = NEW(&vars->arena, struct dwarfvars_common);
    *common = (struct dwarfvars_common){members.items, members.count};
    return common;
}

static const tag_steps to_commons = {
    [DW_TAG_subprogram] = STEP_ENTER,
    [DW_TAG_lexical_block] = STEP_ENTER,
    [DW_TAG_module] = STEP_ENTER,
    [DW_TAG_common_block] = STEP_VISIT,
};

static bool visit_common(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    (void)abbreviation;
    struct dwarfvars *vars = walk->vars;
    const char *symbol = dv_linkage_name(die) ? dv_linkage_name(die) : dv_name(die);
    if (!symbol)
        return false;
    common_list *all = dv_map_get(vars->commons, key_of(symbol));
    if (!all) {
        all = NEW(&vars->arena, common_list);
        dv_map_put(&vars->arena, vars->commons, key_of(symbol), all);
    }
    const struct dwarfvars_common *common = read_common(vars, die);
    if (common->count)
        PUSH(&vars->arena, all, common);
    return false;
}

const struct dwarfvars_common *dwarfvars_common_named(struct dwarfvars *vars, const char *symbol,
                                                      size_t index)
{
    if (!vars->commons) {
        vars->commons = NEW(&vars->arena, struct map);
        if (vars->may_have_fortran)
            dv_walk_file(&(struct walk){vars, to_commons, .visit = visit_common});
    }
    const common_list *all = dv_map_get(vars->commons, key_of(symbol));
    return all ? POINTER_AT(all, index) : NULL;
}
