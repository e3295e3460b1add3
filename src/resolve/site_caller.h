/* Finds the frame that tells apart the blocks of one allocation site: the code that uses the
 * container or the function which the site is in. */
#pragma once

#include "resolve/allocation.h"

/** NULL if the site's function cannot hand a block to its caller, or if none of the user's code
 *  is known to have called it. The allocation must have a site. */
const struct allocation_frame *site_caller_find(const struct allocation *allocation);
