/* Prints a finished report as text, separated values or JSON. */
#pragma once

#include "analyze/report/report.h"
#include "present/output.h"

/** `separator` is for FORM_SEPARATED. */
void report_write(struct output *out, const struct report *report, const struct overview *overview,
                  const char *separator);
