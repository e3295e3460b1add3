/* What identical code folding leaves of the functions that it merges. */
#include "scopes.h"

static const struct dwarfvars_function *nth_function(struct dwarfvars *vars,
                                                     const die_list *entries, size_t index)
{
    return entries && index < entries->count ? dv_function(vars, &entries->items[index], NULL)
                                             : NULL;
}

static void add_bodies_at(struct dwarfvars *vars, struct unit *unit, uint64_t pc, die_list *found)
{
    const range_index *bodies = dv_unit_bodies(vars, unit);
    for (size_t i = dv_ranges_up_to(bodies, pc); i-- && bodies->items[i].reach > pc;) {
        if (bodies->items[i].end > pc)
            PUSH(&vars->arena, found, ((struct body *)bodies->items[i].value)->die);
    }
}

const struct dwarfvars_function *dwarfvars_function_over(struct dwarfvars *vars, uint64_t pc,
                                                         size_t index)
{
    die_list *found = dv_entries_under(vars, &vars->bodies_by_pc, pc);
    const range_index *units = &vars->unit_ranges;
    for (size_t i = found->count ? 0 : dv_ranges_up_to(units, pc);
         i-- && units->items[i].reach > pc;) {
        struct unit *unit = units->items[i].value;
        /* An assembler describes each of a function's aliases. */
        if (units->items[i].end > pc && unit->language != DW_LANG_Mips_Assembler)
            add_bodies_at(vars, unit, pc, found);
    }
    return nth_function(vars, found, index);
}

static bool visit_codeless(struct walk *walk, Dwarf_Die *die,
                           const struct abbreviation *abbreviation)
{
    if (!has_attribute(abbreviation, DW_AT_declaration) && !dv_has_code(die, abbreviation)) {
        const char *name = dv_linkage_name(die);
        name = name ? name : dv_qualified_name(walk->vars, die);
        if (name)
            PUSH(&walk->vars->arena,
                 dv_entries_under(walk->vars, walk->context, hash_text(HASH_START, name)), *die);
    }
    return true;
}

const struct dwarfvars_function *dwarfvars_function_without_code(struct dwarfvars *vars,
                                                                 const char *name, uint64_t near_pc,
                                                                 size_t index)
{
    struct unit *unit = near_pc ? dv_unit_at(vars, near_pc) : NULL;
    if (near_pc && !unit)
        return NULL;
    struct map **by_name = unit ? &unit->codeless : &vars->all_codeless;
    if (!*by_name) {
        *by_name = NEW(&vars->arena, struct map);
        struct walk walk = {vars, dv_to_functions, visit_codeless, .context = *by_name};
        if (unit)
            dv_walk_unit(&walk, unit);
        else
            dv_walk_file(&walk);
    }
    return nth_function(vars, dv_map_get(*by_name, hash_text(HASH_START, name)), index);
}

enum dwarfvars_folding dwarfvars_folding_at(struct dwarfvars *vars, uint64_t pc)
{
    struct unit *unit = dv_unit_at(vars, pc);
    if (!unit)
        return DWARFVARS_FOLDS_ALIKE;
    Dwarf_Die *root = dv_unit_root(vars, unit);
    if (dv_language_of(vars, root) == DWARFVARS_FAMILY_RUST)
        return DWARFVARS_FOLDS_UNSEEN;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(root, DW_AT_producer, &attribute));
    bool is_lto = producer && strncmp(producer, "GNU GIMPLE", strlen("GNU GIMPLE")) == 0;
    return is_lto ? DWARFVARS_FOLDS_ANY : DWARFVARS_FOLDS_ALIKE;
}
