#include "entries.h"

uint64_t dv_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, attribute, &found), &number) == 0 ? number : otherwise;
}

bool dv_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag = false;
    return dwarf_formflag(dwarf_attr(die, attribute, &found), &flag) == 0 && flag;
}

bool dv_follow(struct dwarfvars *vars, Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    Dwarf_Die result;
    if (!dv_referent(dwarf_attr(die, attribute, &found), &result))
        return false;
    if (result.cu != die->cu)
        dv_inherit_language(vars, result.cu, die->cu);
    *target = result;
    return true;
}

bool dv_step_to_origin(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dv_follow(vars, die, DW_AT_abstract_origin, die) ||
           dv_follow(vars, die, DW_AT_specification, die);
}

Dwarf_Die dv_declaration(struct dwarfvars *vars, Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    for (int i = 0; i < MAX_ORIGINS && dv_step_to_origin(vars, &origin);)
        i++;
    return origin;
}

bool dv_type_entry(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Die origin = *die;
    for (int i = 0; i < MAX_ORIGINS && !dwarf_hasattr(&origin, DW_AT_type); i++) {
        if (!dv_step_to_origin(vars, &origin))
            return false;
    }
    /* An entry that refers to nothing readable has no tag, and so is no known type. */
    if (!dv_follow(vars, &origin, DW_AT_type, type))
        *type = (Dwarf_Die){.cu = origin.cu};
    return true;
}

die_list *dv_entries_under(struct dwarfvars *vars, struct map *map, uint64_t key)
{
    die_list *entries = dv_map_get(map, key);
    if (!entries) {
        entries = NEW(&vars->arena, die_list);
        dv_map_put(&vars->arena, map, key, entries);
    }
    return entries;
}

/** How far behind an entry each of its children starts. */
typedef VEC(uint32_t) distance_list;

struct children {
    struct arena *arena;
    uint64_t parent;
    distance_list *distances;
};

static bool add_child(void *context, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    (void)abbreviation;
    struct children *children = context;
    if (die_key(die) - children->parent <= UINT32_MAX)
        PUSH(children->arena, children->distances, (uint32_t)(die_key(die) - children->parent));
    return false;
}

static const distance_list *children_of(struct dwarfvars *vars, Dwarf_Die *die)
{
    distance_list *distances = dv_map_get(&vars->children, die_key(die));
    if (!distances) {
        distances = NEW(&vars->arena, distance_list);
        tag_steps steps;
        memset(steps, STEP_VISIT, sizeof steps);
        dv_skim(vars, die, steps, add_child,
                &(struct children){&vars->arena, die_key(die), distances});
        dv_map_put(&vars->arena, &vars->children, die_key(die), distances);
    }
    return distances;
}

/* The last child that starts at or before the key; NULL if there is none. */
static void *holder_of(struct dwarfvars *vars, Dwarf_Die *parent, uint64_t key)
{
    const distance_list *children = children_of(vars, parent);
    size_t low = 0, high = children->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (die_key(parent) + children->items[middle] <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (char *)parent->addr + children->items[low - 1] : NULL;
}

/* DWARF has no links upward, so this descends from the root. */
bool dv_parent(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die at;
    if (!die->addr || !dwarf_diecu(die, &at, NULL, NULL))
        return false;
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        void *child = holder_of(vars, &at, die_key(die));
        if (!child)
            return false;
        if (child == die->addr) {
            if (depth > 0)
                *parent = at;
            return depth > 0;
        }
        at = (Dwarf_Die){.addr = child, .cu = at.cu};
    }
    return false;
}

const char *dv_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    if (!dv_inherited(die, DW_AT_linkage_name, &found) &&
        !dv_inherited(die, DW_AT_MIPS_linkage_name, &found))
        return NULL;
    return dwarf_formstring(&found);
}

/* A local class goes by its own name, but a lambda has only its function's. Fortran has no way to
 * write a module before a name. */
static bool naming_scope(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die declaration = dv_declaration(vars, die);
    enum dwarfvars_family language = dv_language_of(vars, &declaration);
    if (language == DWARFVARS_FAMILY_C || language == DWARFVARS_FAMILY_FORTRAN ||
        !dv_parent(vars, &declaration, scope))
        return false;
    while (dwarf_tag(scope) == DW_TAG_lexical_block) {
        if (!dv_parent(vars, scope, scope))
            return false;
    }
    return dwarf_tag(scope) != DW_TAG_subprogram || !dv_name(die);
}

static const char *qualify(struct dwarfvars *vars, Dwarf_Die die, int depth)
{
    dv_follow(vars, &die, DW_AT_signature, &die);
    const char *name = dv_map_get(&vars->qualified_names, die_key(&die));
    if (name)
        return name;
    name = dv_name(&die);
    if (!name)
        name = dwarf_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)" : "(anonymous)";
    Dwarf_Die scope;
    if (depth < MAX_DEPTH && naming_scope(vars, &die, &scope))
        name = dv_format(vars, "%s::%s", qualify(vars, scope, depth + 1), name);
    else
        name = dv_intern(vars, name);
    dv_map_put(&vars->arena, &vars->qualified_names, die_key(&die), (void *)name);
    return name;
}

const char *dv_qualified_name(struct dwarfvars *vars, Dwarf_Die *die)
{
    return dv_name(die) ? qualify(vars, *die, 0) : NULL;
}

static bool enter_import(struct walk *walk, Dwarf_Die *import, Dwarf_Die *root)
{
    if (!walk->follows_imports || !dv_follow(walk->vars, import, DW_AT_import, root) ||
        dwarf_tag(root) != DW_TAG_partial_unit || dv_map_get(&walk->imported, die_key(root)))
        return false;
    dv_map_put(&walk->vars->arena, &walk->imported, die_key(root), root->addr);
    return true;
}

static void walk_children(struct walk *walk, Dwarf_Die *root);

static bool walk_entry(void *context, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    struct walk *walk = context;
    if (abbreviation->tag != DW_TAG_imported_unit)
        return walk->visit(walk, die, abbreviation);
    Dwarf_Die root;
    if (walk->depth < MAX_NESTING && enter_import(walk, die, &root)) {
        walk->depth++;
        walk_children(walk, &root);
        walk->depth--;
    }
    return false;
}

static void walk_children(struct walk *walk, Dwarf_Die *root)
{
    tag_steps steps;
    memcpy(steps, walk->steps, sizeof steps);
    steps[DW_TAG_imported_unit] = STEP_VISIT;
    dv_skim(walk->vars, root, steps, walk_entry, walk);
}

void dv_walk_unit(struct walk *walk, struct unit *unit)
{
    walk_children(walk, dv_unit_root(walk->vars, unit));
}

/* The type units of a split unit are in its .dwo file. */
static void walk_split_types(struct walk *walk, struct unit *unit)
{
    Dwarf *file = dwarf_cu_getdwarf(unit->root.cu);
    if (file == walk->vars->dwarf)
        return;
    uint8_t kind = 0;
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(file, cu, &cu, NULL, &kind, &root, NULL) == 0;) {
        if (kind == DW_UT_split_type || kind == DW_UT_type)
            walk_children(walk, &root);
    }
}

void dv_walk_file(struct walk *walk)
{
    walk->follows_imports = true;
    VEC_FOR(unit, &walk->vars->units) {
        if (dwarf_tag(&(*unit)->die) == DW_TAG_partial_unit ||
            (walk->is_for_c && !dv_may_be_c(walk->vars, dv_unit_root(walk->vars, *unit))))
            continue;
        dv_walk_unit(walk, *unit);
        walk_split_types(walk, *unit);
    }
}
