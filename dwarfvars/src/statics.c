/* Globals, statics and thread-locals, found by address or by symbol. */
#include "variables.h"

/** Variables that may start between the start of another and an address inside it. */
#define MAX_ALIASES 16

/* Sizes need types, which are costly to make, so the indexes hold only where each piece starts. */
struct statics {
    range_index globals, thread_locals; /* of struct static_piece */
    struct map by_symbol;               /* the hash of a symbol's name -> die_list */
    struct map without_location;        /* likewise, by its own name */
    struct map without_value;           /* the key of a type's entry -> die_list */
};

struct static_piece {
    Dwarf_Die die;
    uint64_t offset, size; /* the size is 0 for the whole variable */
};

static const char *symbol_of(Dwarf_Die *die)
{
    const char *symbol = dv_linkage_name(die);
    return symbol ? symbol : dv_name(die);
}

static void add_pieces(struct dwarfvars *vars, struct statics *statics, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    dwarf_attr(die, DW_AT_location, &attribute);
    struct location location = dv_read_location(vars, attribute, NULL, 0);
    VEC_FOR(found, &location.pieces) {
        const struct dwarfvars_piece *piece = &found->exposed;
        bool is_global = piece->base == DWARFVARS_BASE_LOAD_BIAS;
        if (piece->storage != DWARFVARS_IN_MEMORY ||
            (!is_global && piece->base != DWARFVARS_BASE_THREAD_BLOCK))
            continue;
        struct static_piece *entry = NEW(&vars->arena, struct static_piece);
        *entry = (struct static_piece){*die, piece->offset, piece->size};
        uint64_t start = (uint64_t)piece->displacement;
        dv_ranges_add(&vars->arena, is_global ? &statics->globals : &statics->thread_locals, start,
                      start + 1, entry);
    }
}

static bool is_external(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    return dv_inherited(die, DW_AT_external, &found);
}

static bool is_defined_without_location(Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    return !has_attribute(abbreviation, DW_AT_location) &&
           !has_attribute(abbreviation, DW_AT_declaration) &&
           !has_attribute(abbreviation, DW_AT_abstract_origin) && dv_name(die);
}

static void add_without_location(struct dwarfvars *vars, struct statics *statics, Dwarf_Die *die)
{
    die_list *alike =
        dv_entries_under(vars, &statics->without_location, hash_text(HASH_START, dv_name(die)));
    PUSH(&vars->arena, alike, *die);
    Dwarf_Die type;
    if (dwarf_hasattr(die, DW_AT_const_value) || is_external(die) ||
        !dv_type_entry(vars, die, &type))
        return;
    alike = dv_entries_under(vars, &statics->without_value, die_key(&type));
    PUSH(&vars->arena, alike, *die);
}

static const tag_steps to_statics = {
    [DW_TAG_variable] = STEP_VISIT,
    RECORD_STEPS(STEP_VISIT),
    [DW_TAG_subprogram] = STEP_ENTER,
    [DW_TAG_lexical_block] = STEP_ENTER,
    [DW_TAG_inlined_subroutine] = STEP_ENTER,
    [DW_TAG_namespace] = STEP_ENTER,
    [DW_TAG_module] = STEP_ENTER,
    [DW_TAG_common_block] = STEP_ENTER,
};

static bool visit_static(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    struct statics *statics = walk->context;
    if (abbreviation->tag != DW_TAG_variable)
        return dv_language_of(walk->vars, die) != DWARFVARS_FAMILY_C;
    if (statics == walk->vars->all_statics && is_defined_without_location(die, abbreviation))
        add_without_location(walk->vars, statics, die);
    bool is_static = has_attribute(abbreviation, DW_AT_location) && dv_is_static(die);
    if ((!is_static && !has_attribute(abbreviation, DW_AT_external)) || !dv_name(die))
        return false;
    if (is_static)
        add_pieces(walk->vars, statics, die);
    die_list *named =
        dv_entries_under(walk->vars, &statics->by_symbol, hash_text(HASH_START, symbol_of(die)));
    PUSH(&walk->vars->arena, named, *die);
    return false;
}

/* Of the whole file if `unit` is NULL. */
static const struct statics *statics_of(struct dwarfvars *vars, struct unit *unit)
{
    struct statics **statics = unit ? &unit->statics : &vars->all_statics;
    if (*statics)
        return *statics;
    *statics = NEW(&vars->arena, struct statics);
    struct walk walk = {vars, to_statics, visit_static, *statics, .follows_imports = true};
    if (unit)
        dv_walk_unit(&walk, unit);
    else
        dv_walk_file(&walk);
    dv_ranges_sort(&(*statics)->globals);
    dv_ranges_sort(&(*statics)->thread_locals);
    return *statics;
}

const struct dwarfvars_variable *dv_static_variable(struct dwarfvars *vars, Dwarf_Die *die)
{
    struct variable *variable = dv_map_get(&vars->static_variables, die_key(die));
    if (!variable) {
        variable = dv_new_variable(vars, die, NULL);
        dv_map_put(&vars->arena, &vars->static_variables, die_key(die), variable);
    }
    return &variable->exposed;
}

static const struct dwarfvars_variable *find_in(struct dwarfvars *vars, const range_index *index,
                                                uint64_t address, size_t skipped, uint64_t *offset)
{
    size_t after = dv_ranges_up_to(index, address);
    for (size_t i = after; i-- && after - i <= MAX_ALIASES;) {
        struct static_piece *piece = index->items[i].value;
        const struct dwarfvars_variable *variable = dv_static_variable(vars, &piece->die);
        uint64_t size = piece->size ? piece->size : variable->type->size;
        if (!size && plain_of(variable->type)->is_incomplete)
            size = 1; /* only its start is certain */
        if (address - index->items[i].start < size && !skipped--) {
            *offset = piece->offset + (address - index->items[i].start);
            return variable;
        }
    }
    return NULL;
}

static const struct dwarfvars_variable *find(struct dwarfvars *vars, bool is_thread_local,
                                             uint64_t address, struct unit *unit, uint64_t *offset)
{
    const struct statics *statics = statics_of(vars, unit);
    const struct dwarfvars_variable *variable = find_in(
        vars, is_thread_local ? &statics->thread_locals : &statics->globals, address, 0, offset);
    return variable || !unit ? variable : find(vars, is_thread_local, address, NULL, offset);
}

const struct dwarfvars_variable *dwarfvars_global_at(struct dwarfvars *vars, uint64_t address,
                                                     uint64_t near_pc, uint64_t *offset)
{
    return find(vars, false, address, dv_unit_at(vars, near_pc), offset);
}

const struct dwarfvars_variable *dwarfvars_thread_local_at(struct dwarfvars *vars, uint64_t place,
                                                           uint64_t near_pc, uint64_t *offset)
{
    return find(vars, true, place, dv_unit_at(vars, near_pc), offset);
}

const struct dwarfvars_variable *dwarfvars_global_holding(struct dwarfvars *vars, uint64_t address,
                                                          size_t index, uint64_t *offset)
{
    return find_in(vars, &statics_of(vars, NULL)->globals, address, index, offset);
}

const struct dwarfvars_variable *dwarfvars_variable_without_location(struct dwarfvars *vars,
                                                                     const char *name, size_t index)
{
    const die_list *named =
        dv_map_get(&statics_of(vars, NULL)->without_location, hash_text(HASH_START, name));
    return named && index < named->count ? dv_static_variable(vars, &named->items[index]) : NULL;
}

/* With LTO, the location is in another entry that refers to this one. */
static bool has_instance(struct dwarfvars *vars, Dwarf_Die *die)
{
    const die_list *named =
        dv_map_get(&statics_of(vars, NULL)->by_symbol, hash_text(HASH_START, symbol_of(die)));
    for (size_t i = 0; named && i < named->count; i++) {
        Dwarf_Die declaration = dv_declaration(vars, &named->items[i]);
        if (die_key(&declaration) == die_key(die))
            return true;
    }
    return false;
}

const struct dwarfvars_variable *dwarfvars_removed_like(struct dwarfvars *vars,
                                                        const struct dwarfvars_variable *variable,
                                                        size_t index)
{
    Dwarf_Die type = ((const struct variable *)variable)->die;
    const die_list *alike = dv_type_entry(vars, &type, &type)
                                ? dv_map_get(&statics_of(vars, NULL)->without_value, die_key(&type))
                                : NULL;
    for (size_t i = 0; alike && i < alike->count; i++) {
        Dwarf_Die *die = &alike->items[i];
        if (!dv_static_variable(vars, die)->function && !has_instance(vars, die) && !index--)
            return dv_static_variable(vars, die);
    }
    return NULL;
}

/* C++ entries without a linkage name may be in a namespace, and so have another symbol. */
static bool has_symbol(struct dwarfvars *vars, Dwarf_Die *die, const char *symbol)
{
    const char *own = dv_linkage_name(die);
    if (!own && !is_external(die) && dv_static_variable(vars, die)->function)
        return false;
    return strcmp(own ? own : dv_qualified_name(vars, die), symbol) == 0;
}

/* An external definition comes first, then a declaration, then a static that is the only one. */
static Dwarf_Die *find_named(struct dwarfvars *vars, struct unit *unit, const char *symbol)
{
    const die_list *named =
        dv_map_get(&statics_of(vars, unit)->by_symbol, hash_text(HASH_START, symbol));
    if (!named)
        return NULL;
    Dwarf_Die *declaration = NULL, *internal = NULL;
    size_t internals = 0;
    VEC_FOR(die, named) {
        if (!has_symbol(vars, die, symbol))
            continue;
        if (!is_external(die)) {
            internal = die;
            internals++;
        } else if (dwarf_hasattr(die, DW_AT_location)) {
            return die;
        } else if (!declaration) {
            declaration = die;
        }
    }
    return declaration || internals != 1 ? declaration : internal;
}

const struct dwarfvars_variable *dwarfvars_global_named(struct dwarfvars *vars, const char *symbol,
                                                        uint64_t near_pc)
{
    struct unit *unit = dv_unit_at(vars, near_pc);
    Dwarf_Die *die = unit ? find_named(vars, unit, symbol) : NULL;
    if (!die)
        die = find_named(vars, NULL, symbol);
    return die ? dv_static_variable(vars, die) : NULL;
}
