#include "analyze/layout/known_types.h"

#include "analyze/name_match.h"
#include "base/text.h"
#include "binary/binary.h"

#include <string.h>

#define MAX_NESTING 32
/* A struct that holds a large array has more places than are worth keeping. */
#define MAX_PLACES_KEPT 65536

struct identified_type {
    const char *key;
    struct known_type *type;
};

/** What one unit calls a type. */
struct type_copy {
    const struct dwarfvars_type *key;
    struct known_type *type; /* NULL if it is not wanted */
};

struct cached_place {
    struct place_key {
        const struct dwarfvars_type *type;
        int64_t offset;
        uint64_t width;
    } key;
    struct type_place place, outer;
};

struct known_types known_types_make(struct names *names, const char *wanted)
{
    return (struct known_types){names, wanted, .by_identity = TABLE_OF(struct identified_type),
                                .copies = TABLE_OF(struct type_copy),
                                .places = TABLE_OF(struct cached_place)};
}

void known_types_clear(struct known_types *types)
{
    VEC_FOR(type, &types->all) {
        type_shape_clear(&(*type)->shape);
        free(*type);
    }
    vec_clear(&types->all);
    table_clear(&types->by_identity);
    table_clear(&types->copies);
    table_clear(&types->places);
}

static struct known_type *identify(struct known_types *types, struct dwarfvars *vars,
                                   const struct dwarfvars_type *type, enum type_match match)
{
    const char *identity = type_shape_identity(vars, type, types->names);
    struct identified_type *known = table_insert(&types->by_identity, &identity, NULL);
    if (!known->type) {
        known->type = NEW(struct known_type);
        known->type->shape = type_shape_make(vars, type, types->names);
        known->type->number = types->all.count;
        vec_push(&types->all, known->type);
    }
    known->type->match = MAX(known->type->match, match);
    return known->type;
}

/* People also write `struct` before the name of a typedef. */
static const struct dwarfvars_type *wanted_in(const struct known_types *types,
                                              struct dwarfvars *vars, size_t index)
{
    bool is_known = dwarfvars_type_named(vars, types->wanted, 0);
    return dwarfvars_type_named(
        vars, is_known ? types->wanted : name_without_keyword(types->wanted), index);
}

static void add_wanted(struct known_types *types, struct dwarfvars *vars)
{
    const struct dwarfvars_type *type = NULL;
    for (size_t i = 0; vars && (type = wanted_in(types, vars, i)); i++) {
        if (type_is_aggregate(type))
            identify(types, vars, type, MATCH_FULL);
    }
}

static struct known_type *identify_if_wanted(struct known_types *types, struct dwarfvars *vars,
                                             const struct dwarfvars_type *type)
{
    add_wanted(types, vars);
    const char *identity = type_shape_identity(vars, type, types->names);
    const struct identified_type *known = table_find(&types->by_identity, &identity);
    if (known)
        return known->type;
    const char *typed = name_without_keyword(types->wanted);
    if (name_abbreviates(typed, type_display_name(type)) ||
        name_abbreviates(typed, type->plain->name))
        return identify(types, vars, type, MATCH_SHORT);
    return NULL;
}

static struct known_type *known_type_of(struct known_types *types, const struct pointee *at)
{
    if (!type_is_aggregate(at->type) || !dwarfvars_type_member(at->vars, at->type, 0))
        return NULL;
    bool is_new = false;
    struct type_copy *copy = table_insert(&types->copies, &at->type, &is_new);
    if (is_new)
        copy->type = types->wanted ? identify_if_wanted(types, at->vars, at->type)
                                   : identify(types, at->vars, at->type, MATCH_NONE);
    return copy->type;
}

static const char *member_at(struct known_types *types, const struct pointee *at, unsigned width)
{
    struct dwarfvars_place place;
    if (!dwarfvars_type_at(at->vars, at->type, (uint64_t)at->offset, width, &place))
        return names_intern(types->names, "");
    size_t length = strlen(place.member);
    while (text_ends_with(place.member, "[]"))
        place.member[length -= strlen("[]")] = '\0';
    if (text_ends_with(place.member, ":)"))
        *strrchr(place.member, '(') = '\0';
    return names_intern(types->names, place.member);
}

/* Of the types that lie over the place, the outermost that matches best. */
static struct type_place find_place(struct known_types *types, struct pointee at, unsigned width,
                                    bool skips_library_types)
{
    struct type_place place = {0};
    const struct dwarfvars_type *outermost = at.type;
    if (skips_library_types)
        at = pointee_in_own_type(at);
    struct pointee found = at;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        struct known_type *type = known_type_of(types, &at);
        if (type && (!place.type || type->match > place.type->match)) {
            place = (struct type_place){type, .is_nested = at.type != outermost,
                                        .is_element = at.is_array};
            found = at;
        }
        if (!types->wanted || !pointee_step_inward(&at))
            break;
    }
    if (place.type) {
        place.member = member_at(types, &found, width);
        place.offset = (uint64_t)found.offset;
        place.in_shape = type_shape_place(found.vars, found.type, place.offset);
    }
    return place;
}

static const struct cached_place *places_of(struct known_types *types, const struct pointee *at,
                                            unsigned width)
{
    static const struct cached_place nowhere;
    if (!at->type || !type_is_aggregate(at->type))
        return &nowhere;
    if (types->places.count == MAX_PLACES_KEPT)
        table_clear(&types->places);
    bool is_new = false;
    struct cached_place *known =
        table_insert(&types->places, &(struct place_key){at->type, at->offset, width}, &is_new);
    if (is_new)
        known->place = find_place(types, *at, width, !types->wanted);
    if (is_new && known->place.is_nested && !types->wanted)
        known->outer = find_place(types, *at, width, false);
    return known;
}

struct type_place known_types_place(struct known_types *types, const struct pointee *at,
                                    unsigned width)
{
    return places_of(types, at, width)->place;
}

struct type_place known_types_outer_place(struct known_types *types, const struct pointee *at,
                                          unsigned width)
{
    return places_of(types, at, width)->outer;
}

void known_types_end_recording(struct known_types *types, struct catalog *catalog)
{
    const struct catalog_entry *entry = NULL;
    for (size_t i = 0; types->wanted && !types->all.count && (entry = catalog_entry_at(catalog, i));
         i++) {
        if (entry->binary)
            add_wanted(types, binary_variables(entry->binary));
    }
    table_clear(&types->copies);
    table_clear(&types->places);
}
