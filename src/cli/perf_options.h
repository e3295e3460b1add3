/* Options of perf's that change nothing here, or that have no counterpart. They need no input. */
#pragma once

#include <argp.h>

#define PERF_DEFAULTS_HEADING "Accepted as in perf; they ask for the default:"

/** Those that every command accepts. */
extern const struct argp perf_default_options;
/** Those of perf's reading commands. Each that is refused says what to use in its place. */
extern const struct argp perf_reading_options;
