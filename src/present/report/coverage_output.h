/* A report's coverage, as a line of its heading or a table of its JSON. */
#pragma once

#include "analyze/report/report.h"
#include "present/output.h"

/** Both write nothing unless the report names types. */
void coverage_write_text(struct output *out, const struct report *report,
                         const struct overview *overview, uint32_t event_index);
void coverage_add_json(struct output *out, const struct report *report,
                       const struct overview *overview);
