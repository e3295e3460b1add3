#include "base/vec.h"

#include <string.h>

void vec_shift(void *items, size_t from, size_t to, size_t count, size_t item_size)
{
    if (count)
        memmove((char *)items + to * item_size, (char *)items + from * item_size,
                count * item_size);
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

int array_compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

const void *array_range_at(const void *items, size_t count, size_t item_size, uint64_t place)
{
    count = array_count_up_to(items, count, item_size, place);
    if (!count)
        return NULL;
    const uint64_t *bounds = (const void *)((const char *)items + (count - 1) * item_size);
    return place < bounds[1] ? bounds : NULL;
}
