#include "analyze/layout/layout_advice.h"

#define FEWEST_SAMPLES 16
/* Without levels, a loop is presumed to miss if it fetches more than many an L2 holds. */
#define PRESUMED_L2_BYTES 524288.0
/* Of a loop's cost, this part has to have a level for levels to decide, and of that, to miss. */
#define TELLING_PART 4
/* A change has to cut what is fetched to this part. */
#define WORTHWHILE 0.8
/* A split changes all the code that uses the type. */
#define WORTH_A_SPLIT 0.7
/* The others are taken to neither gain nor lose. */
#define MAX_USERS_WEIGHED 32

struct adviser {
    const struct type_users *users;
    const struct instance_stats *instances;
    struct layout_advice *advice;
    double to_beat; /* what remains after the best change so far */
};

/** The best of some arrangements. */
struct contest {
    struct layout_change change;
    double remaining;
};

static bool has_levels(const struct type_user *user)
{
    return user->misses.known_cost > user->amount.cost / TELLING_PART;
}

static bool misses(const struct type_user *user, double bytes_for_each)
{
    if (has_levels(user))
        return user->misses.missed_cost > user->misses.known_cost / TELLING_PART;
    double bytes =
        user->footprint ? (double)user->footprint : (double)user->objects * bytes_for_each;
    return bytes > PRESUMED_L2_BYTES;
}

/* The part of the cost of misses that would remain if it went with the bytes fetched. Sets the
 * gainer. */
static double weigh(const struct adviser *adviser, struct layout_change *change)
{
    double total = 0, saved = 0, most_saved = 0;
    VEC_FOR(user, &adviser->users->all) {
        if (user - adviser->users->all.items >= MAX_USERS_WEIGHED) {
            total += (double)user->amount.cost;
            continue;
        }
        double before = arrangement_fetched(&adviser->advice->current, user, adviser->instances);
        if (!misses(user, before))
            continue;
        double after = arrangement_fetched(&change->arrangement, user, adviser->instances);
        double saving = before > 0 ? (double)user->amount.cost * (1 - after / before) : 0;
        total += (double)user->amount.cost;
        saved += saving;
        if (saving > most_saved && user->is_built_by_user) {
            most_saved = saving;
            *change = (struct layout_change){change->kind, change->arrangement,
                                             user,         before,
                                             after,        .is_presumed = !has_levels(user)};
        }
    }
    return change->best_user ? 1 - saved / total : 1;
}

/* Takes over the arrangement. Of equals, the first wins. */
static void enter(const struct adviser *adviser, struct contest *contest,
                  struct arrangement arrangement)
{
    struct layout_change change = {contest->change.kind, .arrangement = arrangement};
    double remaining = weigh(adviser, &change);
    if (remaining < contest->remaining) {
        arrangement_clear(&contest->change.arrangement);
        *contest = (struct contest){change, remaining};
    } else {
        arrangement_clear(&arrangement);
    }
}

static struct contest contest_for(const struct adviser *adviser, enum layout_change_kind kind)
{
    double part = kind == CHANGE_SPLIT ? WORTH_A_SPLIT : WORTHWHILE;
    return (struct contest){.change.kind = kind, .remaining = part * adviser->to_beat};
}

static void advise_winner(struct adviser *adviser, struct contest *contest)
{
    const struct layout_change *change = &contest->change;
    if (change->best_user && change->best_user->amount.samples >= FEWEST_SAMPLES) {
        vec_push(&adviser->advice->changes, *change);
        adviser->to_beat = contest->remaining;
    } else {
        arrangement_clear(&contest->change.arrangement);
    }
}

static void try_reordering(struct adviser *adviser)
{
    struct contest contest = contest_for(adviser, CHANGE_REORDER);
    struct arrangement gentle = arrangement_sorted(&adviser->advice->current, 0, false);
    if (gentle.sizes[HALF_MAIN] <= gentle.old_size)
        enter(adviser, &contest, gentle);
    else
        arrangement_clear(&gentle);
    enter(adviser, &contest, arrangement_sorted(&adviser->advice->current, 0, true));
    advise_winner(adviser, &contest);
}

/* On top of the new order, if there is one. */
static void try_aligning(struct adviser *adviser)
{
    const struct layout_advice *advice = adviser->advice;
    const struct arrangement *from =
        advice->changes.count ? &vec_last(&advice->changes)->arrangement : &advice->current;
    if (!instance_stats_phases(adviser->instances).step ||
        from->sizes[HALF_MAIN] % CACHE_LINE_BYTES)
        return;
    struct arrangement aligned = *from;
    vec_copy(&aligned.groups, &from->groups);
    aligned.is_line_aligned = true;
    struct contest contest = contest_for(adviser, CHANGE_ALIGN);
    enter(adviser, &contest, aligned);
    advise_winner(adviser, &contest);
}

/* Where a loop calls a function, either may read a line that the other has paid for. So what they
 * read is hot, however cheap it looks. */
static bool is_read_across_call(const struct type_users *users, const struct member_group *group)
{
    VEC_FOR(user, &users->all) {
        if ((!user->is_loop || user->has_helper) && user->has_loads &&
            type_user_touches(user, group->old_offset, group->size))
            return true;
    }
    return false;
}

static bool can_split_at(const struct adviser *adviser, uint64_t least_hot_weight)
{
    bool has_cold = false;
    VEC_FOR(group, &adviser->advice->current.groups) {
        bool is_hot = group->weight >= least_hot_weight;
        if (group->stays_last || (is_hot && group->stays_first) ||
            (!is_hot && is_read_across_call(adviser->users, group)))
            return false;
        has_cold |= !is_hot && group->size;
    }
    return has_cold;
}

static void try_splitting(struct adviser *adviser)
{
    if (!instance_stats_is_in_arrays(adviser->instances))
        return;
    struct contest contest = contest_for(adviser, CHANGE_SPLIT);
    SCOPED(arrangement) sorted = arrangement_sorted(&adviser->advice->current, 0, true);
    uint64_t tried = 0;
    VEC_FOR(group, &sorted.groups) {
        if (group->weight && group->weight != tried && can_split_at(adviser, group->weight))
            enter(adviser, &contest, arrangement_sorted(&sorted, group->weight, true));
        tried = group->weight;
    }
    advise_winner(adviser, &contest);
}

struct layout_advice layout_advice_make(const struct type_shape *shape,
                                        const struct type_users *users,
                                        const struct instance_stats *instances)
{
    struct layout_advice advice = {.current = arrangement_of(shape, users)};
    if (!advice.current.groups.count || shape->is_from_library)
        return advice;
    struct adviser adviser = {users, instances, &advice, .to_beat = 1};
    try_reordering(&adviser);
    try_aligning(&adviser);
    try_splitting(&adviser);
    return advice;
}

void layout_advice_clear(struct layout_advice *advice)
{
    VEC_FOR(change, &advice->changes)
        arrangement_clear(&change->arrangement);
    vec_clear(&advice->changes);
    arrangement_clear(&advice->current);
}
