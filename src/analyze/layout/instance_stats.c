#include "analyze/layout/instance_stats.h"

#include "base/number.h"

/* More than any first-level cache holds. */
#define MAX_OBJECTS 8192
/* A place this many times rarer than the commonest is a stray. */
#define STRAY_RATIO 32

struct object {
    struct object_key {
        uint64_t space, address;
    } key;
    uint64_t samples;
};

struct instance_stats instance_stats_make(void)
{
    return (struct instance_stats){.objects = TABLE_OF(struct object)};
}

void instance_stats_clear(struct instance_stats *instances)
{
    table_clear(&instances->objects);
}

void instance_stats_add_address(struct instance_stats *instances, uint64_t space, uint64_t address)
{
    instances->starts[address % CACHE_LINE_BYTES]++;
    if (instances->objects.count == MAX_OBJECTS)
        return;
    struct object *object =
        table_insert(&instances->objects, &(struct object_key){space, address}, NULL);
    instances->pairs += object->samples++;
    instances->counted++;
}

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

/* Among n objects, one pair of samples in n falls in the same one. */
uint64_t instance_stats_size(const struct instance_stats *instances)
{
    if (!instances->pairs || instances->objects.count == MAX_OBJECTS)
        return UINT64_MAX;
    return instances->counted * (instances->counted - 1) / 2 / instances->pairs;
}
