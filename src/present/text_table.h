/* A sheet as aligned text, under a heading line that starts with #. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

struct text_table_options {
    size_t columns; /* long names are shortened to fit; 0 for no limit */
    size_t indent;  /* of the headings and the rows */
    /* Called around each row's line, with the sheet's context. Either may be NULL. */
    void (*after_row)(void *context, size_t row, struct output *out);
    void (*before_row)(void *context, size_t row, struct output *out);
    /* Headings of columns that give way, in this order, while the table is too wide; a NULL ends
     * them. The first `early_spare_count` do so already while costly names would be cut, and the
     * rest while those would be cut very short. */
    const char *const *spares;
    size_t early_spare_count;
    /* A column that means nothing once it is cut, and how much of it is always kept. */
    const char *kept_heading;
    size_t kept_width;
};

/** For a share from 0 to 1. */
enum style text_table_style_of_share(double share);
void text_table_write(struct output *out, const struct sheet *sheet,
                      const struct text_table_options *options);
