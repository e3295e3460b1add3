/* A sheet as aligned text, under a heading line that starts with #. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

struct text_table_options {
    size_t columns; /* long names are shortened to fit; 0 for no limit */
    /* Called around each row's line, with the sheet's context. Either may be NULL. */
    void (*after_row)(void *context, size_t row, struct output *out);
    void (*before_row)(void *context, size_t row, struct output *out);
    /* Gives the sheet's rows in some order that is quicker, for measuring them; or NULL. */
    void (*fill_in_any_order)(void *context, size_t row, struct cell *cells);
    /* Stands for the sheet's context in a second thread, which then shares the work; or NULL. */
    void *second_context;
};

void text_table_write(struct output *out, const struct sheet *sheet,
                      const struct text_table_options *options);
