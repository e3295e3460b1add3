/* Blocks that the program casts to several types. It makes one page fault in each, and prints the
 * address with the type and member that can be known of it. */
#include "heap_touch.h"

#define COUNT 2048

struct key {
    long hash, length;
};

struct value {
    double weight, height;
};

static volatile size_t middle = COUNT / 2;

static KEPT void forget(void *address, const char *type, const char *member)
{
    printf("%p\t%s\t%s\n", address, type, member);
    CHECK(madvise((char *)address - (uintptr_t)address % PAGE, PAGE, MADV_DONTNEED) == 0);
}

static KEPT void touch_untyped(void *address)
{
    *(volatile long *)address = 0;
}

/* Beside the array, unoptimised code keeps the pointers where anything might change them. */
static KEPT void two_arrays(void)
{
    char label[32] = "-";
    struct key *keys = malloc(COUNT * (sizeof(struct key) + sizeof(struct value)));
    struct value *values = (struct value *)(keys + COUNT);
    forget(&values[middle], label, label);
    touch_untyped(&values[middle]);
    free(keys);
}

static KEPT void header_and_unnamed_array(void)
{
    struct key *header = malloc(sizeof *header + COUNT * sizeof(struct value));
    memset(header + 1, 1, COUNT * sizeof(struct value));
    forget((struct value *)(header + 1) + middle, "-", "-");
    touch_untyped((struct value *)(header + 1) + middle);
    free(header);
}

static KEPT void one_array(void)
{
    char type[32] = "struct key";
    struct key *keys = malloc(COUNT * sizeof *keys), *later = keys + middle;
    forget(&later->length, type, "length");
    touch_untyped(&later->length);
    free(keys);
}

struct header {
    long tag;
};

struct row {
    struct header header;
    long cells[COUNT], total;
};

struct sheet {
    double marks[COUNT], mean, spread;
};

struct book {
    double marks[COUNT], mean, spread, median;
};

static KEPT void touch_cell(struct header *header, size_t index)
{
    ((volatile struct row *)header)->cells[index] = 0;
}

/* The casts stand for code that the compiler has merged with that of another type's branch. */
static KEPT void touch_sheet(volatile struct sheet *sheet, size_t index)
{
    sheet->marks[index] = 0;
}

static KEPT void touch_book(volatile struct book *book, size_t index)
{
    book->marks[index] = 0;
}

static KEPT struct row *new_row(void)
{
    struct row *row = malloc(sizeof *row);
    CHECK(row);
    return row;
}

static KEPT void seen_as_other_types(void)
{
    struct row *row = new_row();
    forget(&row->cells[middle], "struct row", "cells[]");
    touch_cell(&row->header, middle);
    forget(&row->cells[middle], "-", "-");
    touch_sheet((void *)row, middle + 1);
    forget(&row->cells[middle], "struct row", "cells[]");
    touch_book((void *)row, middle + 1);
    free(row);
}

static KEPT void touch_triples(void *memory, size_t index)
{
    ((volatile long(*)[3])memory)[index][0] = 0;
}

static KEPT void reused_with_other_steps(void)
{
    struct key *keys = malloc(COUNT * sizeof *keys);
    forget((long *)keys + 3 * (middle / 2), "-", "-");
    touch_triples(keys, middle / 2);
    free(keys);
}

int main(void)
{
    reused_with_other_steps();
    seen_as_other_types();
    two_arrays();
    header_and_unnamed_array();
    one_array();
}
