#include "record/bursts/estimates/phases.h"

#include <math.h>

#define LEAST_NOISE 0.08
/* In standard errors. Many cuts are tried, so one must stand well clear of chance. */
#define LEAST_SCORE 4.0
/* Of two cuts that do about as well, that by address or thread holds for more samples. */
#define TIME_HANDICAP 0.9

struct cut {
    enum scope_axis axis;
    uint64_t before, after;
    double score;
};

static int by_place(const void *left, const void *right, void *axis)
{
    const uint64_t *a = ((const struct phase_point *)left)->place;
    const uint64_t *b = ((const struct phase_point *)right)->place;
    enum scope_axis first = *(enum scope_axis *)axis;
    return a[first] != b[first] ? COMPARE(a[first], b[first]) : COMPARE(a[AXIS_TIME], b[AXIS_TIME]);
}

static void sort_points(struct phase_point *points, size_t count, enum scope_axis axis)
{
    qsort_r(points, count, sizeof *points, by_place, &axis);
}

struct placed_response {
    uint64_t place;
    double value;
};

/* The noise comes from the differences between neighbours, to which a few true changes add little.
 * If the behaviours are mixed along this axis, it is as large as they differ. */
static void improve_cut(struct cut *best, enum scope_axis axis, const struct placed_response *all,
                        size_t count, size_t fewest)
{
    double sum = 0, differences = 0, left_sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += all[i].value;
        differences += i ? fabs(all[i].value - all[i - 1].value) : 0;
    }
    for (size_t left = 1; left + fewest <= count; left++) {
        left_sum += all[left - 1].value;
        if (left < fewest || all[left - 1].place == all[left].place)
            continue;
        double before = (double)left, after = (double)(count - left);
        double change = fabs(left_sum / before - (sum - left_sum) / after);
        double own_difference = fabs(all[left].value - all[left - 1].value);
        double noise = MAX((differences - own_difference) / (double)(count - 2), LEAST_NOISE);
        double score = change / (noise * sqrt(1 / before + 1 / after));
        score *= axis == AXIS_TIME ? TIME_HANDICAP : 1;
        if (change >= LEAST_CHANGE && score > best->score)
            *best = (struct cut){axis, all[left - 1].place, all[left].place, score};
    }
}

static struct cut find_cut(struct phase_point *points, size_t count, size_t fewest)
{
    struct cut best = {.score = LEAST_SCORE};
    OWNED_MEMORY struct placed_response *placed = allocate(count, sizeof *placed);
    for (enum scope_axis axis = 0; axis < AXIS_COUNT; axis++) {
        sort_points(points, count, axis);
        for (enum response response = 0; response < RESPONSE_COUNT; response++) {
            size_t known = 0;
            for (const struct phase_point *point = points; point < points + count; point++) {
                if (point->place[axis] && !isnan(point->responses[response]))
                    placed[known++] =
                        (struct placed_response){point->place[axis], point->responses[response]};
            }
            improve_cut(&best, axis, placed, known, fewest);
        }
    }
    return best;
}

struct segment_of_points {
    struct phase phase;
    size_t first, end;
};

static struct segment_of_points narrow(struct segment_of_points segment,
                                       const struct phase_point *points, enum scope_axis axis,
                                       struct interval interval)
{
    segment.phase.scope[axis] = interval;
    while (points[segment.first].place[axis] < interval.first)
        segment.first++;
    while (points[segment.end - 1].place[axis] > interval.last)
        segment.end--;
    return segment;
}

struct phases phases_find(struct phase whole, struct phase_point *points, size_t count,
                          size_t fewest)
{
    struct phases phases = {0};
    OWNED_VEC VEC(struct segment_of_points) pending = {0};
    if (count)
        vec_push(&pending, (struct segment_of_points){whole, 0, count});
    while (pending.count) {
        struct segment_of_points segment = vec_pop(&pending);
        struct cut cut = find_cut(points + segment.first, segment.end - segment.first, fewest);
        if (!cut.after) {
            vec_push(&phases.all, segment.phase);
            continue;
        }
        sort_points(points + segment.first, segment.end - segment.first, cut.axis);
        struct interval both = segment.phase.scope[cut.axis];
        vec_push(&pending,
                 narrow(segment, points, cut.axis, (struct interval){cut.after, both.last}));
        vec_push(&pending, narrow(segment, points, cut.axis,
                                  (struct interval){MAX(both.first, 1), cut.before}));
    }
    return phases;
}

void phases_clear(struct phases *phases)
{
    vec_clear(&phases->all);
}

bool phase_has(const struct phase *phase, const uint64_t place[AXIS_COUNT])
{
    for (enum scope_axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (!interval_has(phase->scope[axis], place[axis]))
            return false;
    }
    return true;
}
