/* A finished diff, in the form and with the limit that its request asked for. */
#pragma once

#include "analyze/diff/diff.h"
#include "present/output.h"

/** `separator` is for REPORT_SEPARATED. */
void diff_write(struct output *out, const struct diff *diff, const char *separator);
