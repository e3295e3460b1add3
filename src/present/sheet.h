/* A table of cells that text_table.h, json.h and separated.h can each print. Rows are filled on
 * demand, so a sheet takes no memory of its own. */
#pragma once

#include "analyze/cell.h"

struct column {
    const char *name;    /* in JSON and separated values */
    const char *heading; /* in text */
    enum cell_format format;
    bool is_optional; /* text leaves it out if all its cells are null */
};

struct sheet {
    const struct column *columns;
    size_t column_count, row_count;
    /** Fills one cell for each column. Their text must last until the next call. */
    void (*fill)(void *context, size_t row, struct cell *cells);
    void *context;
};
