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
    RANK_PASSING,         /* a local pointer that gets the block from a call, and hands it on */
    RANK_MEMBER_OF_ALIAS, /* `domain->m_x`, where `domain` is an alias */
    RANK_LOCAL,           /* one that keeps it, or a member of one that does not */
    RANK_OWNER,           /* a global or a local object, or a member of one or of such a local */
};

/** Strings are interned. */
struct holder {
    const char *text;
    const char *function; /* that declares its variable; NULL for a global */
    const char *member;   /* the last one in the text; NULL if there is none */
    enum holder_rank rank;
    unsigned line; /* of its variable */
    bool
        is_in_container; /* the pointer is that of a local container, or of one in a local object */
    bool is_element;     /* of an array of pointers */
    bool is_freed;       /* it is a local pointer, and its function frees the block */
    bool is_in_local_struct; /* it is a plain member of a local object */
};

/** What one piece of evidence says: the block is held by one of these, or by all. */
struct holder_set {
    struct holder all[MAX_HOLDERS];
    uint8_t count;
    bool take_turns; /* they are swapped, as two buffers are */
    /* With no holder: this way cannot lead to the heap, or leads back to where the search has been.
     * So it does not speak against what other ways find. */
    bool is_dead_end;
};

#define NO_HOLDER ((struct holder_set){0})
#define DEAD_END ((struct holder_set){.is_dead_end = true})

/** Whether a struct only passes on what a local pointer owns, as a thread's arguments do. One that
 *  was declared first is being filled in. */
static inline bool holder_borrows(const struct holder *member, const struct holder *pointer)
{
    /* So does a table of pointers into the block, as the rows of a matrix are. */
    if (member->is_element && pointer->is_freed)
        return true;
    if (!member->is_in_local_struct || pointer->member)
        return false;
    if (member->function != pointer->function)
        return pointer->rank == RANK_LOCAL;
    return (pointer->rank == RANK_LOCAL || pointer->rank == RANK_PASSING) &&
           pointer->line <= member->line;
}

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
