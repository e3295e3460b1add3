/* Finds the files that come with memprof: beside it in a build, or in ../lib/memprof. */
#pragma once

#include "base/error.h"

/** The caller frees the path. */
struct error *installed_file_find(const char *name, char **out) MUST_CHECK;
