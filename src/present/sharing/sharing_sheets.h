/* The contended lines and their accesses as sheets, for JSON, separated values and the HTML
 * page. */
#pragma once

#include "analyze/sharing/sharing.h"
#include "present/report/callers.h"
#include "present/sheet.h"

struct access_row {
    size_t line, access;
};

struct sharing_sheets {
    const struct sharing *sharing;
    const struct overview *overview;
    size_t line_count;
    VEC(struct access_row) access_rows;
    struct callers_json callers;
};

/** Of the first `line_count` lines. Borrows its arguments. */
struct sharing_sheets sharing_sheets_make(const struct sharing *sharing,
                                          const struct overview *overview, size_t line_count);
void sharing_sheets_clear(struct sharing_sheets *sheets);
struct sheet sharing_sheets_lines(struct sharing_sheets *sheets);
struct sheet sharing_sheets_accesses(struct sharing_sheets *sheets);
