/* A sheet as aligned text, under a heading line that starts with #. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

struct text_table_options {
    size_t columns; /* long names are shortened to fit; 0 for no limit */
    /** Called after each row's line, with the sheet's context. May be NULL. */
    void (*after_row)(void *context, size_t row, struct output *out);
};

void text_table_write(struct output *out, const struct sheet *sheet,
                      const struct text_table_options *options);
