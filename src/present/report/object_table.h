/* A report's objects as text. */
#pragma once

#include "analyze/report/objects.h"
#include "present/output.h"

/** The default report's table: a line for each object, and under it the rows of its members and
 *  code. At least one of the objects is data. */
void object_table_write(struct output *out, const struct report *report,
                        const struct event_overview *event, const struct report_objects *objects);
/** A line with the sum of each costly object whose offsets are spread over many rows. */
void spread_objects_write(struct output *out, const struct report *report,
                          const struct event_overview *event, uint32_t event_index);
