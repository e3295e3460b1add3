/* Works out what the binaries, variables, allocation sites and source lines of one build are
 * called in another.
 *
 * A rebuild moves a site's line, and may rename the binary that a variable's identity rests on. So
 * things are paired by what stays: their function, type and size, and the code that uses them. */
#pragma once

#include "analyze/diff/change.h"
#include "base/names.h"
#include "base/table.h"

enum thing_kind {
    THING_BINARY,
    THING_VARIABLE,
    THING_SITE,
    THING_SOURCE_LINE,
};

enum trait {
    TRAIT_NAME,     /* its distinct name */
    TRAIT_TEXT,     /* how that reads */
    TRAIT_BUILD,    /* of the binary that it is in */
    TRAIT_POSITION, /* its line or address, which gives things their order */
    TRAIT_FUNCTION,
    TRAIT_LINE_IN_FUNCTION,
    TRAIT_TYPE,
    TRAIT_SIZE,
    TRAIT_USER, /* the function that accesses it, or of a binary that runs */
    TRAIT_IS_PROGRAM,
    TRAIT_COUNT,
};

struct thing {
    struct thing_key {
        const char *name; /* interned */
        uint64_t kind;
    } key;
    uint64_t traits[TRAIT_COUNT]; /* any number that is equal for equals; 0 if not known */
    uint64_t samples;
    const struct thing *partner; /* on the other side; set by renames_pair() */

    /* Private. */
    uint64_t majorities[TRAIT_COUNT];
};

struct renames {
    struct table things[SIDE_COUNT];
};

struct renames renames_make(void);
void renames_clear(struct renames *renames);

/** Counts a sample of the thing. The result is valid until the next call. */
struct thing *renames_see(struct renames *renames, enum side side, enum thing_kind kind,
                          const char *name) __attribute__((returns_nonnull));
/** One sample's vote. Where samples disagree, a value that most of them have wins. 0 is no vote. */
void thing_vote(struct thing *thing, enum trait trait, uint64_t value);

static inline bool thing_is_new(const struct thing *thing)
{
    return thing->samples == 1;
}

/** Call it after the last sample. */
void renames_pair(struct renames *renames);
/** Whether it has a partner whose name reads differently. */
bool thing_is_renamed(const struct thing *thing);
/** What a name from before is called afterwards. A thing that has gone gets a name that reads as
 *  before and equals no other; any other name stays. */
const char *renames_later_name(const struct renames *renames, struct names *names,
                               enum thing_kind kind, const char *name);
