/* A report's rows as a sheet. */
#pragma once

#include "analyze/report/report.h"
#include "present/report/callers.h"
#include "present/sheet.h"

struct report_sheet {
    const struct report *report;
    const struct overview *overview;
    VEC(struct column) columns;
    VEC(struct row_range) ranges;
    struct buffer data_range;
    struct callers_json callers;
    struct callers_text trees;
};

/** Borrows both. It has no rows yet. */
struct report_sheet report_sheet_make(const struct report *report, const struct overview *overview);
void report_sheet_clear(struct report_sheet *rows);
/** Adds the rows of an event that the report's limits keep. */
void report_sheet_add_event(struct report_sheet *rows, uint32_t event_index);
/** Borrows `rows`. In text, costs are in this unit. */
struct sheet report_sheet_view(struct report_sheet *rows, enum cost_unit unit);
struct row report_sheet_row(const struct report_sheet *rows, size_t index);
