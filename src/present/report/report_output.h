/* A finished report, in the form that was asked for. */
#pragma once

#include "analyze/report/report.h"
#include "present/output.h"

/** `separator` is for REPORT_SEPARATED. */
void report_write(struct output *out, const struct report *report, const struct overview *overview,
                  const char *separator);
