/* A diff for people: a table and a total for each event. */
#pragma once

#include "analyze/diff/diff.h"
#include "present/output.h"

void diff_write_text(struct output *out, const struct diff *diff);
