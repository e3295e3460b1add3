/* Finds types by name, in every unit. */
#include "types.h"

#include <ctype.h>

/* What a name and its qualified form have in common: the last word outside template arguments. */
static uint64_t name_key(const char *name)
{
    const char *word = name;
    size_t length = 0, depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '<') {
            depth++;
        } else if (*at == '>') {
            depth -= depth > 0;
        } else if (!depth && (isalnum((unsigned char)*at) || *at == '_')) {
            word = at == word + length ? word : at;
            length = (size_t)(at - word) + 1;
        }
    }
    return dv_hash(HASH_START, word, length);
}

/** The entries that have one name_key(). */
struct namesakes {
    VEC(struct entry_place {
        void *addr;
        Dwarf_CU *cu;
    }) places;
    die_list entries; /* the same, once they are asked for */
};

struct type_index {
    struct map by_key;
    struct map by_text; /* by the address of a name, which units share and which can be long */
};

static struct namesakes *namesakes_of(struct dwarfvars *vars, struct type_index *index,
                                      const char *name)
{
    struct namesakes *namesakes = dv_map_get(&index->by_text, (uintptr_t)name);
    if (namesakes)
        return namesakes;
    uint64_t key = name_key(name);
    namesakes = dv_map_get(&index->by_key, key);
    if (!namesakes) {
        namesakes = NEW(&vars->arena, struct namesakes);
        dv_map_put(&vars->arena, &index->by_key, key, namesakes);
    }
    dv_map_put(&vars->arena, &index->by_text, (uintptr_t)name, namesakes);
    return namesakes;
}

static void add_type(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    if (has_attribute(abbreviation, DW_AT_signature) ||
        (has_attribute(abbreviation, DW_AT_declaration) && dv_flag(die, DW_AT_declaration)))
        return;
    const char *name = dv_name(die);
    if (!name)
        return;
    if (abbreviation->tag == DW_TAG_base_type)
        name = dv_respell(walk->vars, name);
    struct namesakes *namesakes = namesakes_of(walk->vars, walk->context, name);
    PUSH(&walk->vars->arena, &namesakes->places, (struct entry_place){die->addr, die->cu});
}

/* No other unit can mean a type that is local to a function, so bodies are passed over. */
static const tag_steps to_outer = {
    RECORD_STEPS(STEP_VISIT),
    [DW_TAG_enumeration_type] = STEP_VISIT,
    [DW_TAG_namespace] = STEP_VISIT,
};

static bool visit_outer(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    if (abbreviation->tag == DW_TAG_namespace)
        return dv_name(die);
    add_type(walk, die, abbreviation);
    return is_record_tag(abbreviation->tag) &&
           dv_language_of(walk->vars, die) != DWARFVARS_FAMILY_C;
}

static const tag_steps to_all = {
    RECORD_STEPS(STEP_VISIT),         [DW_TAG_enumeration_type] = STEP_VISIT,
    [DW_TAG_typedef] = STEP_VISIT,    [DW_TAG_base_type] = STEP_VISIT,
    [DW_TAG_namespace] = STEP_ENTER,  [DW_TAG_module] = STEP_ENTER,
    [DW_TAG_subprogram] = STEP_ENTER, [DW_TAG_lexical_block] = STEP_ENTER,
};

static bool visit_all(struct walk *walk, Dwarf_Die *die, const struct abbreviation *abbreviation)
{
    add_type(walk, die, abbreviation);
    return is_record_tag(abbreviation->tag);
}

static const die_list *candidates(struct type_index **index, struct walk walk, const char *name)
{
    static const die_list none;
    struct arena *arena = &walk.vars->arena;
    if (!*index) {
        walk.context = *index = NEW(arena, struct type_index);
        dv_walk_file(&walk);
    }
    struct namesakes *namesakes = dv_map_get(&(*index)->by_key, name_key(name));
    if (!namesakes)
        return &none;
    for (size_t i = namesakes->entries.count; i < namesakes->places.count; i++) {
        const struct entry_place *place = &namesakes->places.items[i];
        PUSH(arena, &namesakes->entries, (Dwarf_Die){.addr = place->addr, .cu = place->cu});
    }
    return &namesakes->entries;
}

static const char *without_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "class ", "union ", "enum "};
    for (size_t i = 0; i < LENGTH(keywords); i++) {
        if (strncmp(name, keywords[i], strlen(keywords[i])) == 0)
            return name + strlen(keywords[i]);
    }
    return name;
}

/* Compilers and people differ on the spaces in "Box<Box<char *> >". */
static bool is_same_name(const char *name, const char *wanted)
{
    for (;; name++, wanted++) {
        name += strspn(name, " ");
        wanted += strspn(wanted, " ");
        if (*name != *wanted || !*name)
            return *name == *wanted;
    }
}

static bool has_name(struct dwarfvars *vars, Dwarf_Die *die, const char *wanted)
{
    return is_same_name(without_keyword(dv_type_name(vars, die, 0)), without_keyword(wanted));
}

static bool has_name_in_a_scope(struct dwarfvars *vars, Dwarf_Die *die, const char *wanted)
{
    for (const char *at = dv_type_name(vars, die, 0); (at = strstr(at, "::"));) {
        at += strlen("::");
        if (is_same_name(at, without_keyword(wanted)))
            return true;
    }
    return false;
}

static bool is_from_template(struct dwarfvars *vars, Dwarf_Die *die, const char *wanted)
{
    (void)vars;
    const char *name = dv_name(die), *bare = without_keyword(wanted);
    return strncmp(name, bare, strlen(bare)) == 0 && name[strlen(bare)] == '<';
}

/* Equal for the copies that units have of one type, whichever compiler made them. */
static uint64_t fingerprint(struct dwarfvars *vars, Dwarf_Die *die)
{
    uint64_t hash = HASH_START + dv_number(die, DW_AT_byte_size, 0);
    FOR_CHILDREN(child, die) {
        if (dwarf_tag(&child) != DW_TAG_member || dv_flag(&child, DW_AT_artificial) ||
            dv_flag(&child, DW_AT_declaration))
            continue;
        hash = hash_text(hash, dv_name(&child));
        uint64_t place = dv_number(&child, DW_AT_bit_size, 0);
        if (!place)
            place = dv_number(&child, DW_AT_data_member_location, 0);
        hash = dv_hash(hash, &place, sizeof place);
        Dwarf_Die type;
        if (dv_follow(vars, &child, DW_AT_type, &type))
            hash += dv_number(&type, DW_AT_encoding, 0);
    }
    return hash;
}

/** The definitions of one name. */
struct agreement {
    struct definition first;
    uint64_t fingerprint;
    bool is_contradicted;
};

/* In C, unrelated files may each have a struct of one name, so a type of another file counts only
 * if the two pass it to each other. */
static void add_definitions(struct agreement *all, struct dwarfvars *vars, struct dwarfvars *user,
                            Dwarf_Die *declaration)
{
    const char *name = dv_respell(user, dv_qualified_name(user, declaration));
    const die_list *entries =
        candidates(&vars->outer_types, (struct walk){vars, to_outer, .visit = visit_outer}, name);
    VEC_FOR(die, entries) {
        if (!is_record_tag(dwarf_tag(die)) ||
            !is_same_name(dv_respell(vars, dv_qualified_name(vars, die)), name))
            continue;
        bool is_c = dv_language_of(vars, die) == DWARFVARS_FAMILY_C ||
                    dv_language_of(user, declaration) == DWARFVARS_FAMILY_C;
        if (vars != user && is_c && !dv_is_passed_to(vars, user, dv_name(die)))
            continue;
        uint64_t found = fingerprint(vars, die);
        if (!all->first.die)
            *all = (struct agreement){{vars, die}, found, false};
        all->is_contradicted |= found != all->fingerprint;
    }
}

static struct definition sole_definition(struct dwarfvars *vars, Dwarf_Die *declaration)
{
    struct agreement all = {0};
    add_definitions(&all, vars, vars, declaration);
    if (!all.first.die) {
        struct dwarfvars *other = NULL;
        for (size_t i = 0; (other = dv_other(vars, i)); i++)
            add_definitions(&all, other, vars, declaration);
    }
    return all.is_contradicted ? (struct definition){0} : all.first;
}

struct definition dv_definition(struct dwarfvars *vars, Dwarf_Die *declaration)
{
    const char *name = dv_qualified_name(vars, declaration);
    if (!name || strstr(name, "(anonymous"))
        return (struct definition){0};
    struct definition *known = dv_map_get(&vars->definitions, (uintptr_t)name);
    if (!known) {
        known = NEW(&vars->arena, struct definition);
        *known = sole_definition(vars, declaration);
        dv_map_put(&vars->arena, &vars->definitions, (uintptr_t)name, known);
    }
    return *known;
}

static const die_list *candidates_in_c(struct dwarfvars *vars, const char *name)
{
    return candidates(&vars->outer_c_types,
                      (struct walk){vars, to_outer, visit_outer, .is_for_c = true}, name);
}

static bool may_be_in_c(struct dwarfvars *vars, const char *name)
{
    bool is_found = candidates_in_c(vars, name)->count;
    struct dwarfvars *other = NULL;
    for (size_t i = 0; !is_found && (other = dv_other(vars, i)); i++)
        is_found = candidates_in_c(other, name)->count;
    return is_found;
}

static const char *keyword_in(struct dwarfvars *vars, const char *name, uint64_t wanted)
{
    const die_list *entries = candidates_in_c(vars, name);
    VEC_FOR(die, entries) {
        if (dv_language_of(vars, die) == DWARFVARS_FAMILY_C && strcmp(dv_name(die), name) == 0 &&
            fingerprint(vars, die) == wanted)
            return dv_keyword_of(dwarf_tag(die));
    }
    return NULL;
}

const char *dv_keyword_in_c(struct dwarfvars *vars, Dwarf_Die *die)
{
    const char *name = dv_qualified_name(vars, die);
    if (strpbrk(name, ":<") || dv_language_of(vars, die) != DWARFVARS_FAMILY_OTHER ||
        !may_be_in_c(vars, name))
        return NULL;
    struct definition defined = {vars, die};
    if (dv_flag(die, DW_AT_declaration))
        defined = dv_definition(vars, die);
    if (!defined.die)
        return NULL;
    uint64_t wanted = fingerprint(defined.owner, defined.die);
    const char *keyword = keyword_in(vars, name, wanted);
    struct dwarfvars *other = NULL;
    for (size_t i = 0; !keyword && (other = dv_other(vars, i)); i++)
        keyword = keyword_in(other, name, wanted);
    return keyword;
}

static type_list *distinct_types(struct dwarfvars *vars, const char *name,
                                 bool (*matches)(struct dwarfvars *, Dwarf_Die *, const char *))
{
    type_list *types = NEW(&vars->arena, type_list);
    struct map seen = {0};
    bool has_keyword = without_keyword(name) != name;
    const die_list *entries =
        candidates(&vars->all_types, (struct walk){vars, to_all, .visit = visit_all}, name);
    VEC_FOR(die, entries) {
        if ((has_keyword && dwarf_tag(die) == DW_TAG_typedef) || !matches(vars, die, name))
            continue;
        const struct dwarfvars_type *type = dv_type(vars, die);
        struct type *plain = plain_of(type);
        uint64_t key = is_record(type) ? fingerprint(plain->owner, &plain->die)
                                       : hash_text(HASH_START, plain->exposed.name);
        key = hash_text(key, without_keyword(type->name));
        if (plain->is_incomplete || dv_map_get(&seen, key))
            continue;
        dv_map_put(&vars->arena, &seen, key, plain);
        PUSH(&vars->arena, types, type);
    }
    return types;
}

const struct dwarfvars_type *dwarfvars_type_named(struct dwarfvars *vars, const char *name,
                                                  size_t index)
{
    name = dv_respell(vars, name);
    type_list *types = dv_map_get(&vars->types_by_name, (uintptr_t)name);
    if (!types) {
        types = distinct_types(vars, name, has_name);
        if (!types->count)
            types = distinct_types(vars, name, has_name_in_a_scope);
        if (!types->count)
            types = distinct_types(vars, name, is_from_template);
        dv_map_put(&vars->arena, &vars->types_by_name, (uintptr_t)name, types);
    }
    return POINTER_AT(types, index);
}
