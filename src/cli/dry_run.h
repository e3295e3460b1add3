/* `memprof record --dry-run`: prints the events that would be opened. */
#pragma once

#include "base/error.h"
#include "record/options.h"

/** Prints the events that a recording would ask the kernel for. Opens and runs nothing. */
struct error *dry_run_print(const struct record_options *options) MUST_CHECK;
