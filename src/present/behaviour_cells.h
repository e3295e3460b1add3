/* A row's latency, level and pattern, as every command that has them shows them. */
#pragma once

#include "analyze/grouping.h"
#include "present/readable.h"
#include "present/sheet.h"

/* clang-format off */
#define BEHAVIOUR_COLUMNS                                                                          \
    {"mean_latency", .format = FORMAT_REAL}, {"latency_unit", .format = FORMAT_TEXT},              \
    {"accesses", .format = FORMAT_NUMBER},   {"main_level", .format = FORMAT_TEXT},                \
    {"main_pattern", .format = FORMAT_TEXT}, {"stride", .format = FORMAT_SIGNED},                  \
    {"footprint", .format = FORMAT_NUMBER},  {"mixed", .format = FORMAT_FLAG}
/* clang-format on */

/** Fills a cell for each of BEHAVIOUR_COLUMNS. The row has details, or is
 *  zero, which gives no figures. */
void behaviour_fill(struct cell *cells, struct row row);

/** The same for people. Levels leave out the word "hit". */
struct shown_behaviour {
    struct phrase latency; /* empty if there is none; "mixed" for a mixture of phases */
    struct cell accesses, level, pattern, stride;
};

/** The row has details. */
struct shown_behaviour behaviour_of_row(struct row row);
struct shown_behaviour behaviour_of_phase(const struct row_phase *phase);

/** For a FORMAT_FIGURE column. Borrows the text. */
static inline struct cell shown_latency(const struct shown_behaviour *shown)
{
    return cell_text(*shown->latency.text ? shown->latency.text : NULL);
}
