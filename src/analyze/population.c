#include "analyze/population.h"

#include "base/number.h"
#include "sample/sample.h"

/* More than any first-level cache holds. */
#define MAX_OBJECTS 8192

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
    if (!population->step) {
        population->phase = address % CACHE_LINE_BYTES;
        population->step = CACHE_LINE_BYTES;
    }
    uint64_t shift = (address - population->phase) % population->step;
    if (shift)
        population->step = (unsigned)common_divisor(population->step, shift);
    if (population->objects.count == MAX_OBJECTS)
        return;
    struct object *object =
        table_insert(&population->objects, &(struct object_key){space, address}, NULL);
    population->pairs += object->samples++;
    population->counted++;
}

/* Among n objects, one pair of samples in n falls in the same one. */
uint64_t population_size(const struct population *population)
{
    if (!population->pairs || population->objects.count == MAX_OBJECTS)
        return UINT64_MAX;
    return population->counted * (population->counted - 1) / 2 / population->pairs;
}
