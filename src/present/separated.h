/* Prints rows as CSV, or with another separator. Numbers are exact, and text that a spreadsheet
 * would run as a formula is defused. */
#pragma once

#include "present/output.h"
#include "present/sheet.h"

struct separated_writer {
    const struct column *columns;
    size_t count;
    const char *separator;
    struct buffer raw, printable;
};

void separated_writer_clear(struct separated_writer *writer);
void separated_write_names(const struct separated_writer *writer, struct output *out);
void separated_write_row(struct separated_writer *writer, const struct cell *cells,
                         struct output *out);
void separated_write_sheet(struct output *out, const struct sheet *sheet, const char *separator);
