#include "base/keyed.h"

#include <stdbool.h>
#include <string.h>

static size_t end_of_run(const struct keyed *items, size_t start, size_t count)
{
    size_t end = MIN(start + 1, count);
    while (end < count && items[end - 1].key <= items[end].key)
        end++;
    return end;
}

static void merge(const struct keyed *from, size_t left, size_t middle, size_t end,
                  struct keyed *to)
{
    size_t right = middle;
    for (to += left; left < middle && right < end; to++) {
        bool takes_right = from[right].key < from[left].key;
        *to = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
    }
    memcpy(to, from + left, (middle - left) * sizeof *to);
    memcpy(to + (middle - left), from + right, (end - right) * sizeof *to);
}

void keyed_list_sort(struct keyed_list *list)
{
    size_t count = list->all.count;
    OWNED_MEMORY struct keyed *spare = NULL;
    while (end_of_run(list->all.items, 0, count) < count) {
        struct keyed *from = list->all.items;
        if (!spare)
            spare = reallocate(NULL, list->all.capacity, sizeof *spare);
        for (size_t start = 0, end; start < count; start = end) {
            size_t middle = end_of_run(from, start, count);
            end = end_of_run(from, middle, count);
            merge(from, start, middle, end, spare);
        }
        list->all.items = spare;
        spare = from;
    }
}
