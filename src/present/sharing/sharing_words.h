/* What text and the HTML page say of contended lines. */
#pragma once

#include "analyze/sharing/sharing.h"
#include "present/output.h"

const char *contended_line_finding(const struct contended_line *line);
/* These two may give NULL. */
const char *contended_access_op(const struct contended_access *access);
const char *contended_access_note(const struct contended_access *access);

void contended_line_write_advice(struct output *out, const struct contended_line *line,
                                 unsigned line_bytes);
/** What is not listed, and what the evidence for the first `count` lines means; or why there are
 * none. */
void sharing_write_remarks(struct output *out, const struct sharing *sharing,
                           const struct overview *overview, size_t count);
