/* Matches the entities of one build to those of another: binaries, variables, allocation sites,
 * their callers, source lines and heap blocks.
 *
 * Names alone will not do, as an edit moves lines and a rebuild may rename the binary. So entities
 * are paired by features that stay: their function, type and size, and the code that uses them. */
#pragma once

#include "analyze/diff/change.h"
#include "base/names.h"
#include "base/table.h"

enum entity_kind {
    ENTITY_BINARY,
    ENTITY_VARIABLE,
    ENTITY_SITE,
    ENTITY_CALLER,
    ENTITY_SOURCE_LINE,
    ENTITY_BLOCKS, /* those with one holder, site and caller */
};

enum match_feature {
    BY_NAME,     /* its distinct name */
    BY_TEXT,     /* how that reads */
    BY_BUILD,    /* of the binary that it is in */
    BY_POSITION, /* its line or address, which gives entities their order */
    BY_FUNCTION,
    BY_LINE_IN_FUNCTION,
    BY_TYPE,
    BY_SIZE,
    BY_USER, /* the function that accesses it, or of a binary that runs */
    BY_BEING_PROGRAM,
    BY_HOLDER,     /* where nearly all its samples have the same */
    BY_ALLOCATION, /* the later names of blocks' site and caller */
    BY_BEING_TRACKED,
    MATCH_FEATURE_COUNT,
};

struct entity {
    struct entity_key {
        const char *name; /* interned */
        uint64_t kind;
        const char *holder, *caller; /* of blocks, whose name is their `data`; any may be NULL */
    } key;
    uint64_t features[MATCH_FEATURE_COUNT]; /* a value or a hash of each; 0 if not known */
    uint64_t samples;
    const struct entity *partner; /* on the other side; set by renames_pair() */

    /* Private. */
    uint64_t majorities[MATCH_FEATURE_COUNT];
};

struct renames {
    struct table entities[SIDE_COUNT];
};

struct renames renames_make(void);
void renames_clear(struct renames *renames);

/** Counts a sample of the entity. The result is valid until the next call. */
struct entity *renames_add_sample(struct renames *renames, enum side side, enum entity_kind kind,
                                  const char *name) __attribute__((returns_nonnull));
/** One sample's vote. Where samples disagree, a value that most of them have wins. 0 is no vote. */
void entity_vote(struct entity *entity, enum match_feature feature, uint64_t value);

static inline bool entity_is_new(const struct entity *entity)
{
    return entity->samples == 1;
}

/** Call it after the last sample. */
void renames_pair(struct renames *renames);
/** Counts samples of some blocks. They go by the pairs that `paired` has made of sites and callers,
 *  so they are kept in a set of their own. */
void renames_add_blocks(struct renames *renames, const struct renames *paired, enum side side,
                        struct entity_key blocks, uint64_t samples);
/** NULL if the entity from before has no partner. */
const struct entity_key *renames_later_key(const struct renames *renames, struct entity_key key);
/** Whether it has a partner whose name reads differently. */
bool entity_is_renamed(const struct entity *entity);
/** What a name from before is called afterwards. An entity that has gone gets a name that reads as
 *  before and equals no other; any other name stays. */
const char *renames_later_name(const struct renames *renames, struct names *names,
                               enum entity_kind kind, const char *name);
