/* What a sample tells about the binary, variable or allocation site that it names. */
#pragma once

#include "analyze/renames.h"
#include "resolve/naming.h"

void sightings_add(struct renames *renames, enum side side, struct naming *naming);
