/* Prints a short report when `memprof record` ends. */
#pragma once

#include "base/error.h"

/** Prints the costliest rows of the recording's default report to standard error. */
struct error *summary_print(const char *path) MUST_CHECK;
