/* The types that one file passes to another, going by the symbols that both have. */
#include "types.h"

#include <gelf.h>

struct search {
    struct dwarfvars *user;
    struct map *passed;
};

/* Those that it imports too. A separate debug file has them in .symtab. */
static const struct map *symbol_names_of(struct dwarfvars *vars)
{
    if (vars->symbol_names)
        return vars->symbol_names;
    vars->symbol_names = NEW(&vars->arena, struct map);
    Elf *elf = dwarf_getelf(vars->dwarf);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
                dv_map_put(&vars->arena, vars->symbol_names,
                           dv_hash(HASH_START, name, strcspn(name, "@")), vars);
        }
    }
    return vars->symbol_names;
}

/* Goes through pointers, typedefs, members and parameters. */
static void add_types_of(struct dwarfvars *vars, struct map *passed, Dwarf_Die die, int depth)
{
    if (depth == MAX_DEPTH || dv_map_get(passed, die_key(&die)))
        return;
    dv_map_put(&vars->arena, passed, die_key(&die), vars);
    dv_follow(vars, &die, DW_AT_signature, &die);
    if (is_record_tag(dwarf_tag(&die)) && dv_name(&die))
        dv_map_put(&vars->arena, passed, hash_text(HASH_START, dv_name(&die)), vars);
    Dwarf_Die type;
    if (dv_type_entry(vars, &die, &type))
        add_types_of(vars, passed, type, depth + 1);
    FOR_CHILDREN(child, &die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_member || tag == DW_TAG_formal_parameter)
            add_types_of(vars, passed, child, depth + 1);
    }
}

static const tag_steps to_externals = {
    [DW_TAG_subprogram] = STEP_VISIT, [DW_TAG_variable] = STEP_VISIT};

static bool visit_external(struct walk *walk, Dwarf_Die *die,
                           const struct abbreviation *abbreviation)
{
    const struct search *search = walk->context;
    if (!has_attribute(abbreviation, DW_AT_external) || !dv_flag(die, DW_AT_external))
        return false;
    const char *name = dv_linkage_name(die) ? dv_linkage_name(die) : dv_name(die);
    if (name && dv_map_get(symbol_names_of(search->user), dv_hash(HASH_START, name, strlen(name))))
        add_types_of(walk->vars, search->passed, *die, 0);
    return false;
}

bool dv_is_passed_to(struct dwarfvars *definer, struct dwarfvars *user, const char *name)
{
    struct search search = {user, dv_map_get(&definer->passed_types, (uintptr_t)user)};
    if (!search.passed) {
        search.passed = NEW(&definer->arena, struct map);
        dv_map_put(&definer->arena, &definer->passed_types, (uintptr_t)user, search.passed);
        dv_walk_file(&(struct walk){definer, to_externals, visit_external, .context = &search});
    }
    return dv_map_get(search.passed, hash_text(HASH_START, name));
}
