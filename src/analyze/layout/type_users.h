/* The loops and functions that access a type, and which of its bytes each one accesses.
 *
 * A member in a cache line that is fetched already gets no samples. So the unsampled accesses that
 * must have run in the same loop or function count too. */
#pragma once

#include "analyze/layout/instance_stats.h"
#include "analyze/layout/known_types.h"
#include "analyze/misses.h"
#include "analyze/overview.h"
#include "resolve/resolved_sample.h"
#include "resolve/types/type_seeds.h"

/** The innermost loop in which some accesses go from one object to another, or else their function.
 *  Strings are interned. */
struct type_user {
    const char *function;
    const char *srcline, *data, *holder; /* of its costliest access; may be NULL */
    uint64_t footprint;                  /* likewise, or 0 */
    bool is_loop, has_loads;
    bool is_built_by_user;
    bool scans;      /* its costliest access goes from each object to the next */
    bool has_helper; /* a function that it calls uses the type too */
    struct amount amount;
    struct misses misses;
    uint64_t objects;        /* that it goes through, at least */
    VEC(struct range) bytes; /* of the type: ascending, and apart from each other */
    /* Private. */
    uint32_t loop; /* the block that heads it */
    uint64_t highest_cost;
    struct sampled_objects sampled;
};

struct type_users {
    VEC(struct type_user) all;
    struct table touches; /* private: the sampled accesses of the recording being read */
};

/** What is known of one recording's code. */
struct sampled_code {
    struct table sampled, loops, accesses;
};

struct sampled_code sampled_code_make(void);
void sampled_code_clear(struct sampled_code *sampled);
/** Every sample is evidence that its instruction ran. */
void sampled_code_add(struct sampled_code *sampled, struct resolved_sample *resolved);

/** The address of the object that the sample is in, or 0. */
uint64_t type_place_object(const struct type_place *place, struct resolved_sample *resolved);

struct type_users type_users_make(void);
void type_users_clear(struct type_users *users);
void type_users_add(struct type_users *users, struct resolved_sample *resolved,
                    const struct type_place *place);
/** Turns the recording's accesses into users, and sorts those by falling cost. `size` is the
 * type's. */
void type_users_end_recording(struct type_users *users, uint64_t size, struct known_types *types,
                              struct sampled_code *sampled, struct typed_functions *functions);
/** Drops them instead. */
void type_users_forget_recording(struct type_users *users);

bool type_user_touches(const struct type_user *user, uint64_t offset, uint64_t size);
uint64_t type_user_byte_count(const struct type_user *user);
