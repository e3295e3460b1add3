/* Prints a finished diff as text, separated values or JSON. */
#pragma once

#include "analyze/diff/diff.h"
#include "present/output.h"

/** `separator` is for FORM_SEPARATED. */
void diff_write(struct output *out, const struct diff *diff, const char *separator);
