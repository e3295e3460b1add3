/* Models a reordered or split struct, and the bytes of cache lines that each loop would then
 * fetch. */
#pragma once

#include "analyze/layout/instance_stats.h"
#include "analyze/layout/type_users.h"

enum half {
    HALF_MAIN,
    HALF_COLD, /* moved out to a second array */
    HALF_COUNT,
};

/** What moves as one: a member, a base class, or a run of bit-fields. */
struct member_group {
    size_t first_slot, end_slot;
    uint64_t old_offset, size, alignment;
    bool stays_first, stays_last;
    uint64_t weight; /* the cost of the users that touch it */
    enum half half;
    uint64_t offset; /* in its half */
};

/** A struct, or the two that it is split into. */
struct arrangement {
    VEC(struct member_group) groups; /* by half, then by offset */
    uint64_t sizes[HALF_COUNT];
    uint64_t old_size, alignment;
    bool is_line_aligned; /* its objects are to start at cache lines */
};

void arrangement_clear(struct arrangement *arrangement);
/** The type as it is. It has no groups if its members cannot be moved, or if something that DWARF
 *  does not show decides where they are. */
struct arrangement arrangement_of(const struct type_shape *shape, const struct type_users *users);
/** Puts the groups in order of falling weight, and fills the holes that this leaves. Those lighter
 *  than `least_hot_weight` go to the cold half. Unless `sorts_unused`, unused groups keep their
 *  order. */
struct arrangement arrangement_sorted(const struct arrangement *from, uint64_t least_hot_weight,
                                      bool sorts_unused);
/** The mean bytes of cache lines that the user would fetch for each object. Neighbours share the
 *  lines that they both lie in if they are small, or if the user scans their array. */
double arrangement_fetched(const struct arrangement *arrangement, const struct type_user *user,
                           const struct instance_stats *instances);
