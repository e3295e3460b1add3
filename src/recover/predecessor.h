/* Which of the ways to a site a sample came by. */
#pragma once

#include "recover/site.h"
#include "recover/solve.h"

/** The likeliest predecessor that the sample does not rule out, or NULL. It is certain if it is the
 *  only one. */
const struct predecessor *predecessor_choose(const struct site *site,
                                             const struct evidence *evidence, bool *is_certain);
