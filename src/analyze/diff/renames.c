#include "analyze/diff/renames.h"

#include "base/vec.h"

#include <string.h>

/* A thing with fewer samples may by chance have none on the other side. */
#define WELL_SAMPLED 10

enum {
    NAME = 1 << TRAIT_NAME,
    TEXT = 1 << TRAIT_TEXT,
    BUILD = 1 << TRAIT_BUILD,
    POSITION = 1 << TRAIT_POSITION,
    FUNCTION = 1 << TRAIT_FUNCTION,
    LINE_IN_FUNCTION = 1 << TRAIT_LINE_IN_FUNCTION,
    TYPE = 1 << TRAIT_TYPE,
    SIZE = 1 << TRAIT_SIZE,
    USER = 1 << TRAIT_USER,
    IS_PROGRAM = 1 << TRAIT_IS_PROGRAM,
};

/* Unpaired things that agree in these traits are paired in their order, if both sides have as
 * many of them. */
struct rule {
    enum thing_kind kind;
    unsigned traits;
};

/* The surest come first. A site's name comes last, as another site may have moved to its line. */
static const struct rule rules[] = {
    {THING_BINARY, NAME},
    {THING_BINARY, USER | IS_PROGRAM},
    {THING_BINARY, IS_PROGRAM},
    {THING_BINARY, USER},

    {THING_VARIABLE, BUILD | POSITION | TEXT},
    {THING_VARIABLE, NAME | FUNCTION},
    {THING_VARIABLE, TEXT | FUNCTION | TYPE},
    {THING_VARIABLE, TEXT | FUNCTION},
    {THING_VARIABLE, NAME},

    {THING_SITE, BUILD | NAME},
    {THING_SITE, BUILD | TEXT},
    {THING_SITE, FUNCTION | TYPE | SIZE | USER},
    {THING_SITE, FUNCTION | TYPE | USER},
    {THING_SITE, FUNCTION | SIZE | USER},
    {THING_SITE, FUNCTION | TYPE | SIZE},
    {THING_SITE, FUNCTION | TYPE},
    {THING_SITE, FUNCTION | USER},
    {THING_SITE, FUNCTION | SIZE},
    {THING_SITE, TYPE | SIZE | USER},
    {THING_SITE, FUNCTION | TEXT},

    {THING_SOURCE_LINE, BUILD | NAME},
    {THING_SOURCE_LINE, FUNCTION | LINE_IN_FUNCTION},
    {THING_SOURCE_LINE, FUNCTION | NAME},
};

struct candidate {
    uint64_t traits[TRAIT_COUNT]; /* those of the rule */
    enum side side;
    struct thing *thing;
};

struct build {
    uint64_t key;
    bool is_on[SIDE_COUNT];
};

struct renames renames_make(void)
{
    return (struct renames){{TABLE_OF(struct thing), TABLE_OF(struct thing)}};
}

void renames_clear(struct renames *renames)
{
    table_clear(&renames->things[BEFORE]);
    table_clear(&renames->things[AFTER]);
}

struct thing *renames_see(struct renames *renames, enum side side, enum thing_kind kind,
                          const char *name)
{
    struct thing *thing =
        table_insert(&renames->things[side], &(struct thing_key){name, kind}, NULL);
    thing->traits[TRAIT_NAME] = (uintptr_t)name;
    thing->samples++;
    return thing;
}

/* Boyer and Moore's majority vote. */
void thing_vote(struct thing *thing, enum trait trait, uint64_t value)
{
    if (!value)
        return;
    uint64_t *majority = &thing->majorities[trait];
    if (!*majority)
        thing->traits[trait] = value;
    if (thing->traits[trait] == value)
        ++*majority;
    else
        --*majority;
}

static int compare_traits(const struct candidate *a, const struct candidate *b)
{
    return memcmp(a->traits, b->traits, sizeof a->traits);
}

static int by_traits_side_and_position(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_traits(a, b);
    if (!order)
        order = COMPARE(a->side, b->side);
    if (!order)
        order = COMPARE(a->thing->traits[TRAIT_POSITION], b->thing->traits[TRAIT_POSITION]);
    return order ? order : COMPARE(a->thing, b->thing);
}

/* Nothing has moved in a build that is on both sides, so there is nothing to guess. */
static bool fits_rule(struct candidate *candidate, struct rule rule, const struct table *builds)
{
    const struct thing *thing = candidate->thing;
    if (thing->partner || thing->key.kind != rule.kind)
        return false;
    for (unsigned trait = 0; trait < TRAIT_COUNT; trait++) {
        if (!(rule.traits >> trait & 1))
            continue;
        candidate->traits[trait] = thing->traits[trait];
        if (!thing->traits[trait])
            return false;
    }
    const struct build *build = table_find(builds, &thing->traits[TRAIT_BUILD]);
    return rule.traits & BUILD || !build || !build->is_on[BEFORE] || !build->is_on[AFTER];
}

static void pair_in_order(const struct candidate *alike, size_t count, uint64_t least_samples)
{
    OWNED_VEC VEC(struct thing *) things = {0};
    size_t before = 0;
    for (const struct candidate *candidate = alike; candidate < alike + count; candidate++) {
        if (candidate->thing->partner || candidate->thing->samples < least_samples)
            continue;
        vec_push(&things, candidate->thing);
        before += candidate->side == BEFORE;
    }
    for (size_t i = 0; 2 * before == things.count && i < before; i++) {
        things.items[i]->partner = things.items[before + i];
        things.items[before + i]->partner = things.items[i];
    }
}

static void apply_rule(struct renames *renames, struct rule rule, const struct table *builds)
{
    OWNED_VEC VEC(struct candidate) candidates = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        TABLE_FOR(struct thing, thing, &renames->things[side]) {
            struct candidate candidate = {.side = side, .thing = thing};
            if (fits_rule(&candidate, rule, builds))
                vec_push(&candidates, candidate);
        }
    }
    vec_sort(&candidates, by_traits_side_and_position);
    for (size_t first = 0, end = 0; first < candidates.count; first = end) {
        const struct candidate *alike = &candidates.items[first];
        while (end < candidates.count && compare_traits(alike, &candidates.items[end]) == 0)
            end++;
        pair_in_order(alike, end - first, WELL_SAMPLED);
        pair_in_order(alike, end - first, 0);
    }
}

void renames_pair(struct renames *renames)
{
    SCOPED(table) builds = TABLE_OF(struct build);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        TABLE_FOR(struct thing, thing, &renames->things[side]) {
            const uint64_t *build = &thing->traits[TRAIT_BUILD];
            if (*build)
                ((struct build *)table_insert(&builds, build, NULL))->is_on[side] = true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        apply_rule(renames, rules[i], &builds);
}

bool thing_is_renamed(const struct thing *thing)
{
    return thing->partner && strcmp(thing->key.name, thing->partner->key.name) != 0;
}

const char *renames_later_name(const struct renames *renames, struct names *names,
                               enum thing_kind kind, const char *name)
{
    const struct thing_key key = {name, kind};
    const struct thing *thing = table_find(&renames->things[BEFORE], &key);
    if (!thing)
        return name;
    if (thing->partner)
        return thing->partner->key.name;
    if (!table_find(&renames->things[AFTER], &key))
        return name;
    OWNED_MEMORY char *identity = string_format("gone %p", (const void *)name);
    return names_distinct(names, name, identity);
}
