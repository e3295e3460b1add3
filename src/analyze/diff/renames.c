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
    HOLDER = 1 << BY_HOLDER,
    ALLOCATION = 1 << BY_ALLOCATION,
    IS_TRACKED = 1 << BY_BEING_TRACKED,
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
    {ENTITY_SITE, HOLDER | FUNCTION},
    {ENTITY_SITE, HOLDER},
    {ENTITY_SITE, FUNCTION | TYPE | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TYPE | USER},
    {ENTITY_SITE, FUNCTION | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TYPE | SIZE},
    {ENTITY_SITE, FUNCTION | TYPE},
    {ENTITY_SITE, FUNCTION | USER},
    {ENTITY_SITE, FUNCTION | SIZE},
    {ENTITY_SITE, TYPE | SIZE | USER},
    {ENTITY_SITE, FUNCTION | TEXT},

    {ENTITY_CALLER, BUILD | NAME},
    {ENTITY_CALLER, BUILD | TEXT},
    {ENTITY_CALLER, HOLDER | FUNCTION},
    {ENTITY_CALLER, HOLDER},
    {ENTITY_CALLER, FUNCTION | TYPE | SIZE | USER},
    {ENTITY_CALLER, FUNCTION | TYPE | USER},
    {ENTITY_CALLER, FUNCTION | TYPE},
    {ENTITY_CALLER, FUNCTION | USER},
    {ENTITY_CALLER, FUNCTION | TEXT},

    {ENTITY_SOURCE_LINE, BUILD | NAME},
    {ENTITY_SOURCE_LINE, FUNCTION | LINE_IN_FUNCTION},
    {ENTITY_SOURCE_LINE, FUNCTION | NAME},

    {ENTITY_BLOCKS, HOLDER | ALLOCATION},
    {ENTITY_BLOCKS, HOLDER},
    /* The holder was renamed, or was found in only one of the recordings. */
    {ENTITY_BLOCKS, ALLOCATION | IS_TRACKED},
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
        table_insert(&renames->entities[side], &(struct entity_key){name, .kind = kind}, NULL);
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

static bool has_one_holder(const struct entity *entity)
{
    return entity->key.kind == ENTITY_BLOCKS ||
           4 * entity->majorities[BY_HOLDER] > 3 * entity->samples;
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
        if (!entity->features[feature] || (feature == BY_HOLDER && !has_one_holder(entity)))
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
    /* Blocks have no order to go by. */
    if (alike->entity->key.kind == ENTITY_BLOCKS && before > 1)
        return;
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

static const struct entity *named(const struct renames *renames, enum side side,
                                  enum entity_kind kind, const char *name)
{
    return table_find(&renames->entities[side], &(struct entity_key){name, .kind = kind});
}

/* Equal on both sides for a pair. What has gone equals nothing from afterwards. */
static uint64_t pair_feature(const struct renames *renames, enum side side, enum entity_kind kind,
                             const char *name)
{
    const struct entity *entity = named(renames, side, kind, name);
    if (side == AFTER || !entity)
        return (uintptr_t)name;
    return entity->partner ? (uintptr_t)entity->partner->key.name : ~(uintptr_t)name;
}

void renames_add_blocks(struct renames *renames, const struct renames *paired, enum side side,
                        struct entity_key blocks, uint64_t samples)
{
    bool is_tracked = named(paired, side, ENTITY_SITE, blocks.name);
    if (!is_tracked && !blocks.holder)
        return;
    uint64_t site = pair_feature(paired, side, ENTITY_SITE, blocks.name);
    uint64_t caller = pair_feature(paired, side, ENTITY_CALLER, blocks.caller);
    struct entity *entity = table_insert(&renames->entities[side], &blocks, NULL);
    entity->samples += samples;
    entity->features[BY_HOLDER] = (uintptr_t)blocks.holder;
    entity->features[BY_ALLOCATION] = site * HASH_MULTIPLIER + caller;
    entity->features[BY_BEING_TRACKED] = is_tracked;
}

const struct entity_key *renames_later_key(const struct renames *renames, struct entity_key key)
{
    const struct entity *entity = table_find(&renames->entities[BEFORE], &key);
    return entity && entity->partner ? &entity->partner->key : NULL;
}

bool entity_is_renamed(const struct entity *entity)
{
    return entity->partner && strcmp(entity->key.name, entity->partner->key.name) != 0;
}

const char *renames_later_name(const struct renames *renames, struct names *names,
                               enum entity_kind kind, const char *name)
{
    const struct entity_key key = {name, .kind = kind};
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
