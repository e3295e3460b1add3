/* A holder is the program's own expression for what points to a heap block: `scores`,
 * `graph.out_neighbors`, `domain->m_x`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_HOLDERS 3

/** How likely it is to be what the programmer calls the block, from least to most. */
enum holder_rank {
    RANK_NONE,
    RANK_ALIAS,           /* a parameter, or a pointer that came from somewhere unknown */
    RANK_MEMBER_OF_ALIAS, /* `domain->m_x`, where `domain` is that */
    RANK_LOCAL,           /* a local pointer that got the block from a call */
    RANK_OWNER,           /* a global or a local object, or a member of one or of such a local */
};

/** Strings are interned. */
struct holder {
    const char *text;
    const char *function; /* that declares its variable; NULL for a global */
    const char *member;   /* the last one in the text; NULL if there is none */
    enum holder_rank rank;
    bool is_object; /* its variable is a struct or an array, not a pointer or a view */
};

/** What one piece of evidence says: the block is held by one of these, or by all. */
struct holder_set {
    struct holder all[MAX_HOLDERS];
    uint8_t count;
    /* With no holder: this way cannot lead to the heap, or leads back to where the search has been.
     * So it does not speak against what other ways find. */
    bool is_dead_end;
};

#define NO_HOLDER ((struct holder_set){0})
#define DEAD_END ((struct holder_set){.is_dead_end = true})

static inline struct holder_set holder_set_of(struct holder holder)
{
    return (struct holder_set){{holder}, .count = holder.text != 0};
}

static inline bool holder_set_has(const struct holder_set *set, const char *text)
{
    for (unsigned i = 0; i < set->count; i++) {
        if (set->all[i].text == text)
            return true;
    }
    return false;
}

/** False if there is no room for them all. */
static inline bool holder_set_add(struct holder_set *set, const struct holder_set *more)
{
    for (unsigned i = 0; i < more->count; i++) {
        if (holder_set_has(set, more->all[i].text))
            continue;
        if (set->count == MAX_HOLDERS)
            return false;
        set->all[set->count++] = more->all[i];
    }
    return true;
}

/** That of its lowest. */
static inline enum holder_rank holder_set_rank(const struct holder_set *set)
{
    enum holder_rank rank = set->count ? RANK_OWNER : RANK_NONE;
    for (unsigned i = 0; i < set->count; i++)
        rank = set->all[i].rank < rank ? set->all[i].rank : rank;
    return rank;
}
