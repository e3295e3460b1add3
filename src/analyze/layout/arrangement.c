#include "analyze/layout/arrangement.h"

#include "analyze/fields.h"
#include "base/number.h"
#include "base/word_list.h"

/* What malloc guarantees. */
#define USUAL_ALIGNMENT 16
/* The work is quadratic in the groups, and the arithmetic must not wrap. */
#define MAX_PIECES 1024
#define MAX_SIZE (UINT64_C(1) << 32)

struct ranges {
    VEC(struct range) all;
};

void arrangement_clear(struct arrangement *arrangement)
{
    vec_clear(&arrangement->groups);
}

static uint64_t aligned_up(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* C programs derive one struct from another by putting that first, and cast between the two. */
static bool is_base(const struct shape_slot *slot)
{
    return slot_is_implied(slot) ||
           (slot->is_aggregate && !slot->offset &&
            name_is_among(slot->path,
                          "base,super,parent,header,hdr,common,ob_base,parent_instance"));
}

static void add_group(struct arrangement *to, const struct type_shape *shape, size_t index)
{
    const struct shape_slot *slot = &shape->slots.items[index];
    struct member_group *last = to->groups.count ? vec_last(&to->groups) : NULL;
    uint64_t alignment = MIN(slot->alignment, shape->alignment);
    if (last && last->end_slot == index && slot->bit_size && slot[-1].bit_size && !slot[-1].depth) {
        last->end_slot++;
        last->size = slot->offset + slot->size - last->offset;
        last->alignment = MAX(last->alignment, alignment);
        return;
    }
    vec_push(&to->groups,
             (struct member_group){index, index + 1, slot->offset, slot->size, alignment,
                                   .stays_first = is_base(slot), .offset = slot->offset});
}

/* A gap that the group's type does not explain may come from an alignas. One as large as a cache
 * line keeps threads apart, and is left alone. */
static bool explain_gaps(struct arrangement *arrangement)
{
    uint64_t end = 0;
    VEC_FOR(group, &arrangement->groups) {
        if (group->size > MAX_SIZE || (group->offset < end && group->size))
            return false;
        while (aligned_up(end, group->alignment) < group->offset &&
               group->alignment < arrangement->alignment)
            group->alignment *= 2;
        if (aligned_up(end, group->alignment) < group->offset ||
            (group->offset && group->alignment >= CACHE_LINE_BYTES))
            return false;
        end = MAX(end, group->offset + group->size);
    }
    return aligned_up(end, arrangement->alignment) == arrangement->old_size;
}

struct arrangement arrangement_of(const struct type_shape *shape, const struct type_users *users)
{
    struct arrangement current = {
        .sizes = {shape->size}, .old_size = shape->size, .alignment = shape->alignment};
    for (size_t i = 0; i < shape->slots.count; i++) {
        const struct shape_slot *slot = &shape->slots.items[i];
        if (!slot->depth && slot->type)
            add_group(&current, shape, i);
    }
    if (shape->has_overlaps || shape->size > MAX_SIZE || shape->alignment > shape->size ||
        current.groups.count > MAX_PIECES || !explain_gaps(&current))
        arrangement_clear(&current);
    if (current.groups.count)
        vec_last(&current.groups)->stays_last = shape->is_open_ended;
    VEC_FOR(group, &current.groups) {
        VEC_FOR(user, &users->all) {
            if (type_user_touches(user, group->offset, MAX(group->size, group->stays_last)))
                group->weight += user->amount.cost;
        }
    }
    return current;
}

static int by_role(const struct member_group *a, const struct member_group *b)
{
    if (a->half != b->half)
        return COMPARE(a->half, b->half);
    int a_role = a->stays_last - a->stays_first, b_role = b->stays_last - b->stays_first;
    if (a_role || b_role)
        return a_role != b_role ? a_role - b_role : COMPARE(a->first_slot, b->first_slot);
    return COMPARE(b->weight, a->weight);
}

/* A group longer than a line would part the small ones that came after it. */
static int by_weight_then_alignment(const void *left, const void *right)
{
    const struct member_group *a = left, *b = right;
    int order = by_role(a, b);
    if (!order && a->weight)
        order = COMPARE(a->size > CACHE_LINE_BYTES, b->size > CACHE_LINE_BYTES);
    if (!order)
        order = COMPARE(b->alignment, a->alignment);
    return order ? order : COMPARE(a->first_slot, b->first_slot);
}

static int by_weight(const void *left, const void *right)
{
    const struct member_group *a = left, *b = right;
    if (a->weight || by_role(a, b))
        return by_weight_then_alignment(a, b);
    return COMPARE(a->first_slot, b->first_slot);
}

/* Brings forward the first group that fits in the hole before the one at `index`. */
static void fill_hole(struct arrangement *arrangement, size_t index, uint64_t end)
{
    const struct member_group *next = &arrangement->groups.items[index];
    for (size_t i = index + 1; !next->stays_first && i < arrangement->groups.count; i++) {
        struct member_group group = arrangement->groups.items[i];
        if (group.half == next->half && !group.stays_last && group.size &&
            aligned_up(end, group.alignment) + group.size <= aligned_up(end, next->alignment)) {
            vec_remove(&arrangement->groups, i, 1);
            vec_insert(&arrangement->groups, index, group);
            return;
        }
    }
}

struct arrangement arrangement_sorted(const struct arrangement *from, uint64_t least_hot_weight,
                                      bool sorts_unused)
{
    struct arrangement sorted = {.old_size = from->old_size, .alignment = from->alignment};
    vec_copy(&sorted.groups, &from->groups);
    VEC_FOR(group, &sorted.groups)
        group->half = group->weight < least_hot_weight ? HALF_COLD : HALF_MAIN;
    vec_sort(&sorted.groups, sorts_unused ? by_weight_then_alignment : by_weight);

    uint64_t alignments[HALF_COUNT] = {least_hot_weight ? 1 : from->alignment, 1};
    for (size_t i = 0; i < sorted.groups.count; i++) {
        uint64_t *end = &sorted.sizes[sorted.groups.items[i].half];
        fill_hole(&sorted, i, *end);
        struct member_group *group = &sorted.groups.items[i];
        group->offset = group->stays_first ? group->old_offset : aligned_up(*end, group->alignment);
        *end = MAX(*end, group->offset + group->size);
        alignments[group->half] = MAX(alignments[group->half], group->alignment);
    }
    for (enum half half = HALF_MAIN; half < HALF_COUNT; half++)
        sorted.sizes[half] = aligned_up(sorted.sizes[half], alignments[half]);
    return sorted;
}

static void ranges_clear(struct ranges *ranges)
{
    vec_clear(&ranges->all);
}

/* Where the user's bytes would be in one half; ascending. */
static struct ranges moved_bytes(const struct arrangement *arrangement, enum half half,
                                 const struct type_user *user)
{
    struct ranges moved = {0};
    VEC_FOR(group, &arrangement->groups) {
        uint64_t limit = group->stays_last ? MAX_SIZE : group->old_offset + group->size;
        uint64_t shift = group->offset - group->old_offset;
        VEC_FOR(bytes, &user->bytes) {
            uint64_t start = MAX(bytes->start, group->old_offset), end = MIN(bytes->end, limit);
            if (group->half == half && start < end)
                vec_push(&moved.all, (struct range){start + shift, end + shift});
        }
    }
    return moved;
}

/* Counts the object's lines from *next_line on, and moves that past them. */
static uint64_t count_lines(const struct ranges *bytes, uint64_t start, uint64_t *next_line)
{
    uint64_t lines = 0;
    VEC_FOR(range, &bytes->all) {
        uint64_t first = MAX((start + range->start) / CACHE_LINE_BYTES, *next_line);
        uint64_t end = (start + range->end - 1) / CACHE_LINE_BYTES + 1;
        lines += end - MIN(first, end);
        *next_line = MAX(*next_line, end);
    }
    return lines;
}

/* An array's elements repeat their places in the lines after some number of them. */
static double lines_per_element(const struct ranges *bytes, uint64_t start, uint64_t size)
{
    uint64_t period = CACHE_LINE_BYTES / common_divisor(CACHE_LINE_BYTES, size);
    uint64_t next_line = 0, lines = 0;
    count_lines(bytes, start, &next_line);
    for (uint64_t i = 1; i <= period; i++)
        lines += count_lines(bytes, start + i * size, &next_line);
    return (double)lines / (double)period;
}

static struct phases phases_of(const struct arrangement *arrangement, uint64_t size,
                               const struct instance_stats *instances)
{
    struct phases phases = arrangement->is_line_aligned ? (struct phases){0, CACHE_LINE_BYTES}
                                                        : instance_stats_phases(instances);
    if (!phases.step)
        phases.step = MIN(MAX(arrangement->alignment, USUAL_ALIGNMENT), CACHE_LINE_BYTES);
    if (instance_stats_is_in_arrays(instances))
        phases.step = common_divisor(phases.step, size);
    return phases;
}

static double fetched_from_half(const struct arrangement *arrangement, enum half half,
                                const struct type_user *user,
                                const struct instance_stats *instances)
{
    SCOPED(ranges) bytes = moved_bytes(arrangement, half, user);
    if (!bytes.all.count)
        return 0;
    uint64_t size = arrangement->sizes[half];
    struct phases phases = phases_of(arrangement, size, instances);
    double lines = 0;
    for (uint64_t start = phases.first % phases.step; start < CACHE_LINE_BYTES;
         start += phases.step) {
        lines += user->scans && instance_stats_is_in_arrays(instances)
                     ? lines_per_element(&bytes, start, size)
                     : (double)count_lines(&bytes, start, &(uint64_t){0});
    }
    /* What else is in a small object's lines belongs to its neighbours. */
    return MIN(lines * (double)phases.step, (double)MAX(size, vec_last(&bytes.all)->end));
}

double arrangement_fetched(const struct arrangement *arrangement, const struct type_user *user,
                           const struct instance_stats *instances)
{
    return fetched_from_half(arrangement, HALF_MAIN, user, instances) +
           fetched_from_half(arrangement, HALF_COLD, user, instances);
}
