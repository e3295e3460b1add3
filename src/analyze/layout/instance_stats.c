#include "analyze/layout/instance_stats.h"

#include "base/number.h"

/* Enough to tell half a million objects from fewer. */
#define MAX_OBJECTS 1024
#define FEWEST_GAPS 8
/* A place this many times rarer than the commonest is a stray. */
#define STRAY_RATIO 32

struct phases instance_stats_phases(const struct instance_stats *instances)
{
    const uint64_t *starts = instances->starts;
    uint64_t commonest = 0, step = CACHE_LINE_BYTES;
    for (uint64_t i = 0; i < CACHE_LINE_BYTES; i++)
        commonest = starts[i] > starts[commonest] ? i : commonest;
    for (uint64_t i = 0; i < CACHE_LINE_BYTES; i++) {
        if (starts[i] > starts[commonest] / STRAY_RATIO)
            step = common_divisor(step, (i - commonest) % CACHE_LINE_BYTES);
    }
    return (struct phases){commonest, starts[commonest] ? step : 0};
}

void sampled_objects_clear(struct sampled_objects *objects)
{
    vec_clear(&objects->ids);
}

void sampled_objects_add(struct sampled_objects *objects, uint64_t id)
{
    if (objects->ids.count < MAX_OBJECTS)
        vec_push(&objects->ids, id);
}

/* Among n objects, one pair of samples in n falls in the same one. But a scan's samples gather at
 * the starts of pages, so it is measured by their usual distance, which leaves out the gaps
 * between arrays. */
uint64_t sampled_objects_population(struct sampled_objects *objects, uint64_t step)
{
    vec_sort_by_key(&objects->ids);
    OWNED_VEC VEC(uint64_t) gaps = {0};
    uint64_t count = objects->ids.count, pairs = 0, earlier = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t gap = objects->ids.items[i] - objects->ids.items[i - 1];
        earlier = gap ? 0 : earlier + 1;
        pairs += earlier;
        if (gap)
            vec_push(&gaps, gap);
    }
    if (!step || gaps.count < FEWEST_GAPS)
        return count * (count - 1) / 2 / (pairs + 1);
    vec_sort_by_key(&gaps);
    return MIN(gaps.items[gaps.count / 2] / step, UINT32_MAX) * gaps.count;
}
