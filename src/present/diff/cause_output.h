/* Why a cost changed, in words and as members of JSON. */
#pragma once

#include "analyze/diff/diff.h"
#include "present/output.h"
#include "present/sheet.h"

#define CAUSE_COLUMN_COUNT 12
extern const struct column cause_columns[CAUSE_COLUMN_COUNT];

/** Fills a cell for each of those columns. `text` holds the words. */
void cause_fill(struct cell *cells, const struct diff *diff, const struct side_behaviour *sides,
                const struct change *change, struct buffer *text);
/** One line after the mark, or none if the estimates show no change. */
void cause_write(struct output *out, const char *mark, const struct diff *diff,
                 const struct side_behaviour *sides, const struct change *change);
