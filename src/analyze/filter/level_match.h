/* What a filter on `level` matches besides the level's own name. */
#pragma once

#include <stdbool.h>

/** A place such as "RAM" matches each hit that names it, and a miss such as "L3 miss" each
 *  estimated level beyond that cache. `level` is the field's own text, not a copy. */
bool level_implies(const char *level, const char *pattern);
