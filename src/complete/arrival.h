/* Which of the ways to a site a sample came by. */
#pragma once

#include "arch/solve.h"
#include "complete/site.h"

/** The likeliest arrival that the sample does not rule out, or NULL. It is certain if it is the
 *  only one. */
const struct arrival *arrival_choose(const struct site *site, const struct evidence *evidence,
                                     bool *is_certain);
