#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
    OWNED_MEMORY size_t *last_rows = allocate(3 * columns, sizeof *last_rows);
    size_t *row = last_rows;
    for (size_t i = 0; i < rows; i++) {
        const size_t *above = row, *two_above = last_rows + (i + 1) % 3 * columns;
        row = last_rows + i % 3 * columns;
        for (size_t j = 0; j < columns; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            size_t gap = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(gap, above[j - 1] + !is_same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return row[columns - 1];
}

void spelling_offer(struct spelling *spelling, const char *name)
{
    size_t distance = edit_distance(spelling->typed, name);
    if (2 * distance > strlen(name) + 1 || (spelling->nearest && distance >= spelling->distance))
        return;
    free(spelling->nearest);
    spelling->nearest = string_copy(name);
    spelling->distance = distance;
}

void spelling_clear(struct spelling *spelling)
{
    free(spelling->nearest);
}
