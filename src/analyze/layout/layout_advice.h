/* Chooses the advice for a struct: reorder, align or split it, where that would make its loops
 * fetch fewer cache lines. */
#pragma once

#include "analyze/layout/arrangement.h"

enum layout_change_kind {
    CHANGE_REORDER,
    CHANGE_ALIGN,
    CHANGE_SPLIT,
};

struct layout_change {
    enum layout_change_kind kind;
    struct arrangement arrangement;
    const struct type_user *best_user; /* the user that gains most */
    double bytes_before, bytes_after;  /* that it fetches for each object */
    bool is_presumed; /* no level says that it misses, only the amount that it fetches */
};

struct layout_advice {
    struct arrangement current;
    /* From the least work to the most, each gaining more than the one before. */
    VEC(struct layout_change) changes;
};

/** No change is advised where the samples are few, no loop of the user's own misses, or the type is
 *  a library's. Borrows the users. */
struct layout_advice layout_advice_make(const struct type_shape *shape,
                                        const struct type_users *users,
                                        const struct instance_stats *instances);
void layout_advice_clear(struct layout_advice *advice);
