#include "analyze/layout/population.h"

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

struct population population_make(void)
{
    return (struct population){.objects = TABLE_OF(struct object)};
}

void population_clear(struct population *population)
{
    table_clear(&population->objects);
}

void population_add_address(struct population *population, uint64_t space, uint64_t address)
{
    population->starts[address % CACHE_LINE_BYTES]++;
    if (population->objects.count == MAX_OBJECTS)
        return;
    struct object *object =
        table_insert(&population->objects, &(struct object_key){space, address}, NULL);
    population->pairs += object->samples++;
    population->counted++;
}

struct phases population_phases(const struct population *population)
{
    const uint64_t *starts = population->starts;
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
uint64_t population_size(const struct population *population)
{
    if (!population->pairs || population->objects.count == MAX_OBJECTS)
        return UINT64_MAX;
    return population->counted * (population->counted - 1) / 2 / population->pairs;
}
