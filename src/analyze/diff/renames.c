#include "analyze/diff/renames.h"

#include "base/vec.h"

#include <string.h>

/* An entity with fewer samples may by chance have none on the other side. */
#define WELL_SAMPLED 10

enum {
    NAME = 1 << BY_NAME,
    TEXT = 1 << BY_TEXT,
    BUILD = 1 << BY_BUILD,
    POSITION = 1 << BY_POSITION,
    FUNCTION = 1 << BY_FUNCTION,
    LINE_IN_FUNCTION = 1 << BY_LINE_IN_FUNCTION,
    TYPE = 1 << BY_TYPE,
    SIZE = 1 << BY_SIZE,
    USER = 1 << BY_USER,
    IS_PROGRAM = 1 << BY_BEING_PROGRAM,
};

/* Unpaired entities that agree in these features are paired in their order, if both sides have as
 * many of them. */
struct rule {
    enum entity_kind kind;
    unsigned features;
};

/* The surest come first. A site's name comes last, as another site may have moved to its line. */
static const struct rule rules[] = {
    {ENTITY_BINARY, NAME},
    {ENTITY_BINARY, USER | IS_PROGRAM},
    {ENTITY_BINARY, IS_PROGRAM},
    {ENTITY_BINARY, USER},

    {ENTITY_VARIABLE, BUILD | POSITION | TEXT},
    {ENTITY_VARIABLE, NAME | FUNCTION},
    {ENTITY_VARIABLE, TEXT | FUNCTION | TYPE},
    {ENTITY_VARIABLE, TEXT | FUNCTION},
    {ENTITY_VARIABLE, NAME},

    {ENTITY_SITE, BUILD | NAME},
    {ENTITY_SITE, BUILD | TEXT},
    {ENTITY_SITE, FUNCTION | TYPE | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TYPE | USER},
    {ENTITY_SITE, FUNCTION | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TYPE | SIZE},
    {ENTITY_SITE, FUNCTION | TYPE},
    {ENTITY_SITE, FUNCTION | USER},
    {ENTITY_SITE, FUNCTION | SIZE},
    {ENTITY_SITE, TYPE | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TEXT},

    {ENTITY_SOURCE_LINE, BUILD | NAME},
    {ENTITY_SOURCE_LINE, FUNCTION | LINE_IN_FUNCTION},
    {ENTITY_SOURCE_LINE, FUNCTION | NAME},
};

struct candidate {
    uint64_t features[MATCH_FEATURE_COUNT]; /* those of the rule */
    enum side side;
    struct entity *entity;
};

struct build {
    uint64_t key;
    bool is_on[SIDE_COUNT];
};

struct renames renames_make(void)
{
    return (struct renames){{TABLE_OF(struct entity), TABLE_OF(struct entity)}};
}

void renames_clear(struct renames *renames)
{
    table_clear(&renames->entities[BEFORE]);
    table_clear(&renames->entities[AFTER]);
}

struct entity *renames_add_sample(struct renames *renames, enum side side, enum entity_kind kind,
                                  const char *name)
{
    struct entity *entity =
        table_insert(&renames->entities[side], &(struct entity_key){name, kind}, NULL);
    entity->features[BY_NAME] = (uintptr_t)name;
    entity->samples++;
    return entity;
}

/* Boyer and Moore's majority vote. */
void entity_vote(struct entity *entity, enum match_feature feature, uint64_t value)
{
    if (!value)
        return;
    uint64_t *majority = &entity->majorities[feature];
    if (!*majority)
        entity->features[feature] = value;
    if (entity->features[feature] == value)
        ++*majority;
    else
        --*majority;
}

static int compare_features(const struct candidate *a, const struct candidate *b)
{
    return memcmp(a->features, b->features, sizeof a->features);
}

static int by_features_side_and_position(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_features(a, b);
    if (!order)
        order = COMPARE(a->side, b->side);
    if (!order)
        order = COMPARE(a->entity->features[BY_POSITION], b->entity->features[BY_POSITION]);
    return order ? order : COMPARE(a->entity, b->entity);
}

/* Nothing has moved in a build that is on both sides, so there is nothing to guess. */
static bool fits_rule(struct candidate *candidate, struct rule rule, const struct table *builds)
{
    const struct entity *entity = candidate->entity;
    if (entity->partner || entity->key.kind != rule.kind)
        return false;
    for (unsigned feature = 0; feature < MATCH_FEATURE_COUNT; feature++) {
        if (!(rule.features >> feature & 1))
            continue;
        candidate->features[feature] = entity->features[feature];
        if (!entity->features[feature])
            return false;
    }
    const struct build *build = table_find(builds, &entity->features[BY_BUILD]);
    return rule.features & BUILD || !build || !build->is_on[BEFORE] || !build->is_on[AFTER];
}

static void pair_in_order(const struct candidate *alike, size_t count, uint64_t least_samples)
{
    OWNED_VEC VEC(struct entity *) entities = {0};
    size_t before = 0;
    for (const struct candidate *candidate = alike; candidate < alike + count; candidate++) {
        if (candidate->entity->partner || candidate->entity->samples < least_samples)
            continue;
        vec_push(&entities, candidate->entity);
        before += candidate->side == BEFORE;
    }
    for (size_t i = 0; 2 * before == entities.count && i < before; i++) {
        entities.items[i]->partner = entities.items[before + i];
        entities.items[before + i]->partner = entities.items[i];
    }
}

static void apply_rule(struct renames *renames, struct rule rule, const struct table *builds)
{
    OWNED_VEC VEC(struct candidate) candidates = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        TABLE_FOR(struct entity, entity, &renames->entities[side]) {
            struct candidate candidate = {.side = side, .entity = entity};
            if (fits_rule(&candidate, rule, builds))
                vec_push(&candidates, candidate);
        }
    }
    vec_sort(&candidates, by_features_side_and_position);
    for (size_t first = 0, end = 0; first < candidates.count; first = end) {
        const struct candidate *alike = &candidates.items[first];
        while (end < candidates.count && compare_features(alike, &candidates.items[end]) == 0)
            end++;
        pair_in_order(alike, end - first, WELL_SAMPLED);
        pair_in_order(alike, end - first, 0);
    }
}

void renames_pair(struct renames *renames)
{
    SCOPED(table) builds = TABLE_OF(struct build);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        TABLE_FOR(struct entity, entity, &renames->entities[side]) {
            const uint64_t *build = &entity->features[BY_BUILD];
            if (*build)
                ((struct build *)table_insert(&builds, build, NULL))->is_on[side] = true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        apply_rule(renames, rules[i], &builds);
}

bool entity_is_renamed(const struct entity *entity)
{
    return entity->partner && strcmp(entity->key.name, entity->partner->key.name) != 0;
}

const char *renames_later_name(const struct renames *renames, struct names *names,
                               enum entity_kind kind, const char *name)
{
    const struct entity_key key = {name, kind};
    const struct entity *entity = table_find(&renames->entities[BEFORE], &key);
    if (!entity)
        return name;
    if (entity->partner)
        return entity->partner->key.name;
    if (!table_find(&renames->entities[AFTER], &key))
        return name;
    OWNED_MEMORY char *identity = string_format("gone %p", (const void *)name);
    return names_distinct(names, name, identity);
}
